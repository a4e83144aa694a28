"""Builders of picture files that no library here writes. They share no code with the package."""

import io
import struct
import zlib

import numpy as np
import tifffile
from PIL import Image

XMP_HEAD = '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
FROM_XYZ_TO_SRGB = (32406, -15372, -4986, -9689, 18758, 415, 557, -2040, 10570)
LENS = "RF24-105mm F4 L IS USM"


def encoded(pixels, format, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, format, **options)
    return file.getvalue()


def animated(pixels, format, **options):
    rest = [Image.fromarray(np.roll(pixels, 3 * number, 1)) for number in (1, 2)]
    return encoded(pixels, format, save_all=True, append_images=rest, duration=40, **options)


def xmp(namespaces, attributes="", elements=""):
    declared = "".join(f' xmlns:{prefix}="{name}"' for prefix, name in namespaces.items())
    description = f'<rdf:Description rdf:about=""{declared} {attributes}>{elements}</rdf:Description>'
    return f"{XMP_HEAD}{description}</rdf:RDF></x:xmpmeta>".encode()


def segment(marker, content):
    return bytes([0xFF, marker]) + (len(content) + 2).to_bytes(2) + content


def with_segments(jpeg, *segments):
    return jpeg[:2] + b"".join(segments) + jpeg[2:]


def chunk(kind, content):
    return len(content).to_bytes(4) + kind + content + zlib.crc32(kind + content).to_bytes(4)


def with_chunks(png, *chunks):
    return png[:33] + b"".join(chunks) + png[33:]


def box(kind, *parts):
    return (8 + len(b"".join(parts))).to_bytes(4) + kind + b"".join(parts)


def samsung_trailer(name, data):
    block = struct.pack("<HHI", 0, 0x0A30, len(name)) + name + data
    directory = b"SEFH" + struct.pack("<IIHHII", 106, 1, 0, 0x0A30, len(block), len(block))
    return block + directory + struct.pack("<I", len(directory)) + b"SEFT"


def canon_exif(order="<", inside=b""):
    """An EXIF block whose maker note finds the lens's name by its offset from the block's start, as Canon's do."""

    def directory(*rows):
        return (
            struct.pack(f"{order}H", len(rows)) + b"".join(struct.pack(f"{order}HHII", *row) for row in rows) + bytes(4)
        )

    lens = LENS.encode() + b"\0\0"
    comment = b"UNICODE\0" + "夜景".encode("utf-16-le" if order == "<" else "utf-16-be")
    note = directory((0x95, 2, len(lens), 86 + 18)) + lens + inside
    head = (b"II*\0" if order == "<" else b"MM\0*") + struct.pack(f"{order}I", 8)
    top = directory((271, 2, 6, 38), (34665, 4, 1, 44)) + b"Canon\0"
    return head + top + directory((37500, 7, len(note), 86), (37510, 7, len(comment), 74)) + comment + note


def heic(pixels, *, properties=(), exif=b"", pictures=1, deep=False):
    """x265's key frame in a HEIF container. `properties` are further boxes for the picture."""
    import av

    clip, settings = io.BytesIO(), "log-level=none:qp=4:pools=none:frame-threads=1:range=full"
    with av.open(clip, "w", "mp4") as container:
        stream = container.add_stream("libx265", options={"x265-params": settings})
        stream.cctx.height, stream.cctx.width = pixels.shape[:2]
        stream.cctx.pix_fmt = layout = "yuv444p10le" if deep else "yuv444p"
        frame = av.VideoFrame.from_ndarray(pixels, "rgb24").reformat(format=layout, dst_color_range="JPEG")
        container.mux(stream.encode(frame) + stream.encode())
    with av.open(io.BytesIO(clip.getvalue())) as container:
        configuration, coded = container.streams[0].cctx.extradata, bytes(next(container.demux()))

    every = [box(b"hvcC", configuration), box(b"ispe", struct.pack(">4xII", *pixels.shape[1::-1])), *properties]
    items = [(b"hvc1", coded)] * pictures + [(b"Exif", bytes(4) + exif)] * bool(exif)
    starts = np.cumsum([0, *(len(data) for _, data in items)])
    numbered = list(enumerate(items, 1))
    indices = bytes([len(every), *(0x80 | index for index in range(1, len(every) + 1))])
    meta = box(
        b"meta",
        bytes(4),
        box(b"hdlr", bytes(8), b"pict", bytes(13)),
        box(b"pitm", struct.pack(">4xH", 1)),
        box(
            b"iloc",
            struct.pack(">B3xBxH", 1, 0x44, len(items)),
            *(struct.pack(">HHxxHII", n, 1, 1, starts[n - 1], len(data)) for n, (_, data) in numbered),
        ),
        box(
            b"iinf",
            struct.pack(">4xH", len(items)),
            *(box(b"infe", struct.pack(">B3xHxx4sx", 2, n, kind)) for n, (kind, _) in numbered),
        ),
        box(b"iref", bytes(4), box(b"cdsc", struct.pack(">HHH", len(items), 1, 1))) if exif else b"",
        box(
            b"iprp",
            box(b"ipco", *every),
            box(b"ipma", struct.pack(">4xI", pictures), *((n + 1).to_bytes(2) + indices for n in range(pictures))),
        ),
        box(b"idat", *(data for _, data in items)),
    )
    return box(b"ftyp", b"heic\0\0\0\0mif1heic") + meta


def dng(pixels, *, mosaic=True, tags=(), neutral=(1, 1, 1), from_xyz=FROM_XYZ_TO_SRGB, **options):
    """The raw file of a camera whose sensor answers white with `neutral`. Floats are light, and bytes are sRGB."""
    levels = pixels / 255
    light = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    samples = np.rint(((pixels if pixels.dtype.kind == "f" else light) * neutral).clip(0, 1) * 65535).astype(np.uint16)
    tags = [
        *tags,
        (271, "s", 0, "Lantern"),
        (272, "s", 0, "One"),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50721, "2i", 9, [part for value in from_xyz for part in (value, 10000)]),
        (50728, "2I", 3, [part for value in neutral for part in (round(100 * value), 100)]),
        (50778, "H", 1, 21),
    ]
    if mosaic:
        rows, columns = np.indices(samples.shape[:2])
        samples = samples[rows, columns, rows % 2 + columns % 2]
        tags += [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    file = io.BytesIO()
    layout = {"photometric": 32803} if mosaic else {"photometric": 34892, "planarconfig": "contig"}
    tifffile.imwrite(file, samples, extratags=tags, metadata=None, **layout, **options)
    return file.getvalue()
