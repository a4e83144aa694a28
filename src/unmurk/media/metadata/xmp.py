"""XMP packets. One that says nothing stale is passed on byte for byte."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from unmurk.media.contents import Contents, Part, label

if TYPE_CHECKING:
    from xml.dom.minidom import Document, Element

_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_NOTE = "http://ns.adobe.com/xmp/note/"
_PANORAMA = "http://ns.google.com/photos/1.0/panorama/"
_RECORD = "urn:unmurk:xmp:1/"  # The number is the version of the record's format.
_SYNTAX = ("", _RDF, _NOTE, "adobe:ns:meta/", "http://www.w3.org/XML/1998/namespace", "http://www.w3.org/2000/xmlns/")
_MAX_DEPTH = 100  # Real packets stay under 20, and Python's XML writer recurses.

# Properties that hold, describe or edit the old pixels: a namespace, a pattern for names, and what users call them.
_STALE = {
    "http://ns.adobe.com/hdr-gain-map/1.0/": (".*", "gain map"),
    "http://ns.apple.com/HDRGainMap/1.0/": (".*", "gain map"),
    "http://ns.google.com/photos/1.0/container/": (".*", "list of attachments"),
    "http://ns.google.com/photos/1.0/camera/": ("MotionPhoto.*|MicroVideo.*", "motion photo's clip"),
    "http://ns.google.com/photos/1.0/image/": (".*", "picture inside the XMP"),
    "http://ns.google.com/photos/1.0/depthmap/": (".*", "depth map"),
    "http://ns.google.com/photos/dd/1.0/device/": (".*", "depth map"),
    "http://ns.xdm.org/photos/1.0/device/": (".*", "depth map"),
    "http://ns.adobe.com/xap/1.0/": ("Thumbnails", "thumbnail"),
    "http://ns.adobe.com/camera-raw-settings/1.0/": (".*", "Camera Raw settings"),
    "http://ns.adobe.com/camera-raw-saved-settings/1.0/": (".*", "Camera Raw settings"),
    "http://ns.apple.com/adjustment-settings/1.0/": (".*", "editing instructions"),
    "http://darktable.sf.net/": ("(?!colorlabels).*", "editing instructions"),
}
# How JPEG, PNG, GIF, TIFF, WebP, JPEG XL, HEIC and AVIF begin in Base64, under whatever name a vendor stores them.
_PICTURE = re.compile(
    r"\s*(data:image/\S{1,20},)?"
    r"(/9j/|iVBORw0K|R0lGOD|SUkqA|TU0AK|UklGR.{6}XRUJQ|/w[o-r]|AAAADEpY|AAAA..Z0eXB(oZW|hdm|taW))[\w+/\s]{40}"
)
_MARKUP = re.compile(r"[^\w .,:+-]")
_BASE64 = re.compile(rb"[A-Za-z0-9+/]{64}")
# What a viewer needs to show a panorama as one.
_PROJECTION = re.compile(
    r"ProjectionType|UsePanoramaViewer|(CroppedArea(Image)?|FullPano)(Width|Height|Left|Top)Pixels"
)
_PLAIN_VALUE = re.compile(r"(?i)equirectangular|cylindrical|true|false|\d{1,9}")


class _Property(NamedTuple):
    namespace: str
    name: str
    value: str

    @property
    def stale_as(self) -> str:
        """What users call this, if it belongs to the old pixels."""
        names, called = _STALE.get(self.namespace, ("", ""))
        if called and re.fullmatch(names, self.name):
            return called
        return "picture inside the XMP" if _PICTURE.match(self.value) else ""

    @property
    def is_orientation(self) -> bool:
        return (self.namespace, self.name) == ("http://ns.adobe.com/tiff/1.0/", "Orientation")


def contents(packet: bytes) -> Contents:
    properties = _properties(packet)
    if properties is None:
        return {Part("unreadable XMP")}
    return {
        Part(each.stale_as) if each.stale_as else Part("XMP", label(each.name))
        for each in properties
        if each.stale_as or not (each.namespace in (*_SYNTAX, _RECORD) or each.is_orientation)
    }


def comment(packet: bytes) -> bytes:
    found = re.search(rb"""exif:UserComment(?:=["']|>(?:\s{0,99}<rdf:[^<>]{0,99}>){0,2})([^<"']{1,99})""", packet)
    return found[1] if found else b""


def refreshed(packet: bytes) -> bytes:
    """Without copies of the old pixels, their gain map, depth map and attached clip, or instructions to edit them."""
    return _without(packet, lambda each: bool(each.stale_as))


def without_orientation(packet: bytes) -> bytes:
    return _without(packet, lambda each: each.is_orientation)


def essential(packet: bytes) -> bytes:
    """A new packet with only a panorama's projection, or none."""
    found = {
        name: value.strip()
        for namespace, name, value in _properties(packet) or ()
        if namespace == _PANORAMA and _PROJECTION.fullmatch(name) and _PLAIN_VALUE.fullmatch(value.strip())
    }
    return extended(b"", {"GPano": _PANORAMA}, found) if found else b""


def merged(packet: bytes, extension: bytes) -> bytes:
    """One packet from the two parts of a JPEG's extended XMP."""
    if not (extension and _properties(packet) and _properties(extension)):
        return without_pointer(packet) or extension
    document, more = _parsed(packet), _parsed(extension)
    for root in document.getElementsByTagNameNS(_RDF, "RDF")[:1]:
        for other in more.getElementsByTagNameNS(_RDF, "RDF")[:1]:
            # The namespaces that its descriptions rely on.
            for name, value in (*more.documentElement.attributes.items(), *other.attributes.items()):  # type: ignore[union-attr]
                if name.startswith("xmlns:"):
                    root.setAttribute(name, value)
            for description in other.childNodes:
                root.appendChild(document.importNode(description, True))
    return without_pointer(_serialised(document))


def without_pointer(packet: bytes) -> bytes:
    return _without(packet, lambda each: each.namespace == _NOTE) if b"HasExtendedXMP" in packet else packet


def pointing_to(packet: bytes, digest: bytes) -> bytes:
    """A JPEG's first packet, naming its extension by this digest. Without a packet, one that says only that."""
    if packet:
        return re.sub(rb"(HasExtendedXMP\W{1,9})\w{32}", lambda found: found[1] + digest, packet)
    return extended(b"", {"xmpNote": _NOTE}, {"HasExtendedXMP": digest.decode()})


def values(packet: bytes, namespace: str) -> dict[str, list[str]]:
    """The properties of one namespace by name, each with its value or with the items of its list."""
    found: dict[str, list[str]] = {}
    items: list[str] = []
    for each in _properties(packet, inside_stale=True) or ():
        if (each.namespace, each.name) == (_RDF, "li"):
            items.append(each.value.strip())
        elif each.namespace != _RDF:
            found |= {each.name: items or [each.value.strip()]} if each.namespace == namespace else {}
            items = []
    return found


def with_record(packet: bytes, record: dict[str, str]) -> bytes:
    """With unmurk's record of what it did, in place of any earlier one."""
    if _RECORD.encode() in packet:
        packet = _without(packet, lambda each: each.namespace == _RECORD)
    return extended(packet, {"unmurk": _RECORD}, record)


def extended(packet: bytes, namespaces: dict[str, str], values: dict[str, str], elements: str = "") -> bytes:
    """With one more description, whose `values` are in the first namespace. What is not UTF-8 XMP stays as it is."""
    prefix = next(iter(namespaces))
    attributes = [f' xmlns:{each}="{name}"' for each, name in {"rdf": _RDF, **namespaces}.items()]
    attributes += [f' {prefix}:{name}="{_MARKUP.sub("?", value)}"' for name, value in values.items()]
    description = f'<rdf:Description rdf:about=""{"".join(attributes)}>{elements}</rdf:Description>'
    if end := re.search(rb"</(\w{1,20}:)?RDF\s{0,9}>", packet):
        return packet[: end.start()] + description.encode() + packet[end.start() :]
    if contents(packet):
        return packet
    return (
        f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{_RDF}">{description}</rdf:RDF></x:xmpmeta>'.encode()
    )


def _properties(packet: bytes, *, inside_stale: bool = False) -> list[_Property] | None:
    """Every element and attribute, children first, but by default none inside a stale one. None for what is no XMP."""
    if not packet.strip(b"\0 \n"):
        return []
    from xml.parsers import expat

    found: list[_Property] = []
    # For each open element: its name, the pieces of its text, and how many properties came before it.
    open_elements: list[tuple[str, list[str], int]] = []

    def named(name: str, value: str) -> _Property:
        namespace, _, local = name.rpartition(" ")
        return _Property(namespace, local, value)

    def start(name: str, attributes: dict[str, str]) -> None:
        if len(open_elements) > _MAX_DEPTH:
            refuse()
        open_elements.append((name, [], len(found)))
        found.extend(named(*attribute) for attribute in attributes.items())

    def end(_: str) -> None:
        name, text, first = open_elements.pop()
        if (element := named(name, "".join(text))).stale_as and not inside_stale:
            del found[first:]
        found.append(element)

    def refuse(*_: object) -> None:
        raise ValueError

    parser = expat.ParserCreate(namespace_separator=" ")
    parser.StartElementHandler, parser.EndElementHandler, parser.StartDoctypeDeclHandler = start, end, refuse
    parser.CharacterDataHandler = lambda text: open_elements[-1][1].append(text)
    try:
        parser.Parse(_trimmed(packet), True)
    except expat.ExpatError, ValueError, LookupError:
        return None
    return found


def _trimmed(packet: bytes) -> bytes:
    """Without the padding that writers leave around the XML."""
    return packet[: packet.rfind(b">") + 1].lstrip()


def _parsed(packet: bytes) -> Document:
    from xml.dom.minidom import parseString

    return parseString(_trimmed(packet))


def _serialised(document: Document) -> bytes:
    return "".join(node.toxml() for node in document.childNodes).encode()


def _without(packet: bytes, unwanted: Callable[[_Property], bool]) -> bytes:
    properties = _properties(packet)
    if properties is None:  # Lenient readers may still make sense of it, so it goes only if it may be stale.
        return b"" if any(name.encode() in packet for name in _STALE) or _BASE64.search(packet) else packet
    if not any(map(unwanted, properties)):
        return packet
    document = _parsed(packet)
    used: set[str | None] = set()

    def prune(element: Element) -> None:
        for attribute in list(element.attributes.values()):
            if unwanted(_Property(attribute.namespaceURI or "", attribute.localName or "", attribute.value)):
                element.removeAttributeNode(attribute)
        used.update(node.namespaceURI for node in (element, *element.attributes.values()))
        element.childNodes[:] = [child for child in element.childNodes if stays(child)]

    def stays(node: Any) -> bool:
        if node.nodeType == node.ELEMENT_NODE:
            text = "".join(getattr(child, "data", "") for child in node.childNodes)
            if unwanted(_Property(node.namespaceURI or "", node.localName, text)):
                return False
            prune(node)
        return True

    if not stays(document.documentElement):
        return b""
    # Some readers take the mere declaration of a gain map's namespace as a sign that there is one.
    for element in document.getElementsByTagName("*"):
        for attribute in list(element.attributes.values()):
            if attribute.prefix == "xmlns" and attribute.value in _STALE and attribute.value not in used:
                element.removeAttributeNode(attribute)
    return _serialised(document)
