"""Whether two thumbnails show one picture: align, overlay, measure the differences, and judge them.

Of two pictures, the inner one lies inside the other, the outer, as a crop does. Levels are grey values from 0 to 255.
The network was fitted on features computed with the numbers in this folder, so changing one means fitting it again
(docs/dedup.md). Where a comment names no source for a number, none was recorded.
"""
