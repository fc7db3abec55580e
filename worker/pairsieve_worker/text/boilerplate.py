"""The vocabulary of captions that say nothing, in lower case."""

import re
import string


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# What cameras, phones and programs put in the names of files.
DEVICE_WORDS = _words(
    """
    img imgp dsc dscf dscn dcim cimg pict pxl mvimg gopr dji vid fb whatsapp snapchat vlcsnap picsart screenshot
    screencap screengrab bildschirmfoto untitled unnamed
    """
)

# Words that tell nothing about what a picture shows.
IDLE_WORDS = DEVICE_WORDS.union(
    string.ascii_lowercase,
    _words(
        """
        an and are as at be been by for from has here in is it its me more my no not now of on or our out please see
        the there this to us was with you your

        image images photo photos photograph picture pictures pic pics foto bild imagen imagem immagine figure fig
        illustration thumbnail thumb preview gallery slideshow album attachment media file scan snapshot capture
        logo icon avatar banner header footer spacer placeholder advertisement advert ad ads sponsor sponsored website
        homepage visit post product item profile user cover alt text title caption description name

        additional alternate another available big bigger copy cropped default detail details download edit edited
        embedded empty enlarge enlarged featured final first free full hd hdr high inline large larger last loading
        main medium min missing new next none null nan original other pasted prev previous related res resize resized
        resolution result sample scaled size sized small stock temp test undefined unknown upload uploaded version view
        zoom px kb mb

        jpg jpeg png gif webp heic bmp tif tiff svg shutterstock istock getty gettyimages adobestock alamy dreamstime
        depositphotos unsplash pexels pixabay flickr instagram facebook twitter pinterest

        am pm jan feb mar apr may jun jul aug sep sept oct nov dec january february march april june july august
        september october november december
        """
    ),
)

# The labels of a page's controls. Each is boilerplate only as the whole caption: "Home office" is a description.
CONTROLS = frozenset(
    label.replace("-", " ")
    for label in _words(
        """
        home menu search close back forward top up down left right share print email mail contact contact-us about
        about-us login log-in sign-in sign-up register subscribe submit send save checkout buy shop sale play pause
        link blank pixel slider background hero like follow comment comments reply rss help
        info go ok yes continue expand open select quick-view sold-out tweet youtube linkedin
        """
    )
)

_PHRASES = (
    r"(?:click|tap)(?:ing)? (?:here|to|for|on|the|this|image|photo)(?: to)?(?: (?:open|expand|close|continue|buy))?",
    r"(?:hover|mouse ?over|roll over)(?: over)?(?: the)?(?: image)? to",
    r"opens? in(?: a)? (?:new|modal|full) ?(?:window|tab|screen)?",
    r"(?:load|open) (?:image|media)(?: \d+)? in(?:to)? (?:gallery viewer|modal)",
    r"(?:read|learn|show|find out) more|(?:buy|shop|order|book|subscribe|register) now",
    r"add to (?:cart|basket|bag|wish ?list|favou?rites)",
    r"(?:back|go|return|skip) to (?:top|home|content|index)(?: page)?",
    r"(?:share|follow us|like us|find us) (?:this|on|via)|pin (?:it|this)|(?:visit|link to) (?:our|my) (?:web ?)?site",
    r"(?:sign up|subscribe) (?:for|to|today)(?: our| the)?(?: newsletter)?|(?:log|sign) ?in to (?:view|see|continue)",
    r"(?:not|no longer) (?:yet )?(?:available|found|provided|supported)|(?:currently |temporarily )?unavailable",
    r"coming soon|(?:failed|unable) to load|(?:could not|cannot|can't) be (?:loaded|displayed|found)|please wait",
    r"no (?:automatic )?(?:photo |image )?(?:description|caption|alt text|image|photo)(?: provided| given| yet)?",
    r"(?:enter|insert|add|your) (?:an? )?(?:image|alt|caption|description|text)(?: text| description)?(?: goes)? here",
    r"has an empty alt attribute|(?:description )?automatically generated|(?:image|picture) may contain",
    r"lorem ipsum(?: dolor sit amet)?|\[object object\]|royalty[ -]free|all rights reserved|powered by|slide \d+",
    # A credit, with the name that follows it.
    r"(?:©|\(c\)|copyright|(?:photo|image|picture) (?:by|credit|courtesy of|source)(?! the | an? ))(?::? ?\w+){1,3}+",
    r"zum vergrössern(?: bitte)?(?: hier)? (?:an)?klicken|hier klicken|kein bild(?: vorhanden| verfügbar)?",
    r"cliquez (?:ici|pour)(?: pour)?(?: agrandir)?|(?:haga |haz )?clic (?:aquí|para)(?: para)?(?: ampliar)?",
    r"(?:non|no) disponible",
    r"点击(?:查看|放大)(?:大图|原图)?|暂无图片|クリック(?:で|して|すると)拡大(?:します)?|画像なし",
)
BOILERPLATE_PHRASE = re.compile(rf"(?<![a-z])(?:{'|'.join(_PHRASES)})(?![a-z])")
