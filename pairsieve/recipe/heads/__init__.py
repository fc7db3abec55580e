"""Small functions of an image embedding, and the fitted ones that ship."""
