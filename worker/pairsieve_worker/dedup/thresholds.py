"""The thresholds that decide what is a copy, in the order in which a pair meets them.

Where a comment names no source, none was recorded. After changing one, raise `RULES_VERSION` and measure again with
`tests.dedup.precision` (docs/dedup.md). Numbers that shape the network's inputs stand beside their code in
thumbnails/, since changing those means fitting it again. The cosine that a marked copy needs depends on the model, and
is in pairsieve/recipe/models.py.
"""

# Raise it with any change of code that can change a match, so that stored matches are not reused.
RULES_VERSION = 3

# Proposing pairs.
MIN_EMBEDDING_COSINE = 0.7
COSINE_ROUNDING = 0.002  # the error of a cosine in half precision
MAX_HASH_DISTANCE = 8  # bits of a 64-bit pHash
MIN_OUTLINE_COSINE = 0.5  # where there are no embeddings
MIN_OUTLINE_COSINE_WITH_CLOSE_HASH = 0.8
NEIGHBOURS = 3  # of each image
SMALL_SEARCH, NEIGHBOURS_IN_SMALL_SEARCH = 5000, 8  # up to so many images, a search can afford more
MIN_COPIES_TO_SEARCH_AGAIN = NEIGHBOURS  # so many fill an image's list of neighbours, and may hide further copies
# In a divided job, a row is in the cells of its nearest centres, down to so far under the nearest's cosine. Of copies
# in `benchmarks.stored_pairs`, 99.8% then meet their original, at 183 cells; with 4 centres, 98.7%.
NEAREST_CENTRES, CENTRE_MARGIN = 8, 0.05

# Aligning sketches: the correlation that a pose needs before refining, and after.
MIN_ROUGH_CORRELATION, MIN_REFINED_CORRELATION = 0.55, 0.6
# Added to the correlation, since a regular layout fits in several poses and the simplest is the likeliest.
UNCROPPED_BONUS, UNCROPPED_MIRRORED_BONUS = 0.04, 0.03

# Judging thumbnails.
# At a glance: by how much the share of a pair that differs may exceed the share that agrees.
# Of 2,790 pairs that the judge merges, none was over it. Of 1,263 real look-alikes that it refuses, 1,051 were.
MAX_EXCESS_OF_DIFFERENCE = 0.02
# The network's log-odds. Of 1,128 different pairs held back from a fit, 8 were over 0, and 2 over 1.
MIN_LOG_ODDS = 0.5
# The share of `lettering` above which a difference may be too small for a thumbnail, so the files are compared.
# 57 real screenshots and receipts all had more, as did under a tenth of 254 photos.
LETTERING_OF_PRINT = 0.001
# Above this, a picture is a page, on which no mark counts as a watermark. Few photos have as much.
LETTERING_OF_PAGE = 0.005
# With a larger share in one grey level, a picture is a graphic or a thing on a backdrop.
FLAT_SHARE = 0.5

# Choosing the better copy: the smallest differences that are no accident of resizing, measured on edited COCO photos.
MIN_EXTRA_CONTENT = 0.03
MIN_EXTRA_COLOUR = 0.02
MIN_MARKED_SHARE = 0.004  # also decides whether a pair differs by a mark at all
MIN_EXTRA_FRAME = 0.005
MIN_EXTRA_SHARPNESS = 0.2

# One photo under two different characters, as where prints are numbered, is merged whatever the network says.
# The most of each feature, before its log. Set just above the values of one photo under the digits 1 to 8.
NUMBERED_PRINT_LIMITS = {
    # A photo that is full of detail,
    "smooth": 0.1,
    "background": 0.1,
    # the same in both,
    "noise": 10,
    "repainted": 0,
    "hue_shift": 3,
    # but for one small mark.
    "marked": 20,
    "span": 0.2,
    "extent_across": 8.5,
}
MIN_NUMBER_HEIGHT = 6  # thumbnail pixels. A lower mark may be the changed part of a line of small words.

# Comparing files at full size: the largest difference must be under FLOOR + FACTOR * the usual one, and CEILING.
# In levels of 255. Set between re-encoded copies of real screenshots and receipts, and ones with a changed character.
FULL_SIZE_FLOOR, FULL_SIZE_FACTOR, FULL_SIZE_CEILING = 3.0, 4.5, 24.0

# Placeholders.
MIN_HASH_REPEATS = 3  # rows with the very same hash, from which an image is a candidate
MIN_SHARED_WORDS = 0.5  # a set of captions is related if two of them share so many words on average
