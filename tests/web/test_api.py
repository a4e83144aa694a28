import io
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import PureWindowsPath

import httpx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from unmurk import enhance
from unmurk.files import FILE_CONTROLS
from unmurk.settings import CONTROLS, Settings
from unmurk.web.options import Options
from unmurk.web.uploads import plain_name


def post(client, content, name="photo.png", **options):
    return client.post("/api/enhance", files={"file": (name, content)}, data=options)


def test_the_answer_is_the_file_that_the_command_writes(client, dark_jpeg, run_unmurk, tmp_path, eventually):
    (tmp_path / "in.jpg").write_bytes(dark_jpeg)
    options = {"task": "dark", "strength": 0.7, "quality": 80}
    run_unmurk("enhance", tmp_path / "in.jpg", *(f"--{name}={value}" for name, value in options.items()))
    answer = post(client, dark_jpeg, "in.jpg", **options)
    assert answer.content == (tmp_path / "in_unmurk.jpg").read_bytes()
    assert answer.headers["content-type"] == "image/jpeg"
    assert answer.headers["content-disposition"] == 'attachment; filename="in_unmurk.jpg"'
    assert [answer.headers[f"unmurk-{name}"] for name in ("task", "changed", "notes")] == ["dark", "true", "[]"]
    eventually(lambda: not client.stored())


def test_options_in_the_form_and_in_the_query(client, dark_jpeg):
    answer = client.post("/api/enhance?format=png", files={"file": dark_jpeg}, data={"strip-metadata": "true"})
    picture = Image.open(io.BytesIO(answer.content))
    assert (picture.format, ImageOps.exif_transpose(picture).size, picture.getexif().get(0x010F)) == (
        "PNG",
        (600, 400),
        None,
    )
    assert Image.open(io.BytesIO(post(client, dark_jpeg, "blob", compare=True).content)).size == (1200, 400)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"strength": "2"}, "strength"),
        ({"strength": "nan"}, "strength"),
        ({"task": "snow"}, "task"),
        ({"strenght": "1"}, "strenght"),
        ({"model": "/some/folder"}, "model"),
        ({"dark_model": "."}, "dark_model"),
        ({"mask": __file__}, "mask is not a file"),
        ({"device": "cpu"}, "no option 'device'"),
        ({"fast": "perhaps"}, "true or false"),
        ({"quality": "2.5"}, "whole number"),
        ({"task": "haze", "model": "dark"}, "is a dark model"),
        ({"codec": "divx"}, "codec"),
        ({"format": "mp4"}, "cannot write"),
        ({"format": "/../x"}, "format"),
    ],
)
def test_a_wrong_option_is_named(client, dark_jpeg, options, cause):
    answer = post(client, dark_jpeg, **options)
    assert answer.status_code == 422
    assert cause in answer.json()["detail"]


def test_bad_requests_get_json_and_leave_nothing(client, dark_jpeg, eventually):
    multipart = {"Content-Type": "multipart/form-data; boundary=x"}
    answers = {
        "not a picture": (415, post(client, b"words", "notes.txt")),
        "truncated": (422, post(client, dark_jpeg[:9000], "cut.jpg")),
        "empty": (422, post(client, b"")),
        "field named file": (422, client.post("/api/enhance", files={"photo": dark_jpeg})),
        "one file in a field": (400, client.post("/api/enhance", files=[("file", dark_jpeg)] * 2)),
        "cannot be a file": (422, client.post("/api/enhance", files={"file": dark_jpeg, "model": dark_jpeg})),
        "mask: not a picture": (415, client.post("/api/enhance", files={"file": dark_jpeg, "mask": b"words"})),
        "multipart/form-data": (415, client.post("/api/enhance", content=dark_jpeg)),
        "malformed": (400, client.post("/api/enhance", content=b"nonsense", headers=multipart)),
        "Not Allowed": (405, client.get("/api/enhance")),
        "known length": (413, client.post("/uploads/status", json=["id"] * 500_000)),
    }
    for cause, (status, answer) in answers.items():
        assert answer.status_code == status, cause
        assert cause in answer.json()["detail"]
        assert "unmurk-serve" not in answer.text
    eventually(lambda: not client.stored())


def test_every_answer_belongs_to_its_request(client, dark_photo, encode, decode):
    pictures = [dark_photo[8 * index :][:64, :96] for index in range(32)]
    with ThreadPoolExecutor(32) as clients:
        answers = list(clients.map(lambda pixels: post(client, encode(pixels), task="dark"), pictures))
    for pixels, answer in zip(pictures, answers, strict=True):
        np.testing.assert_array_equal(decode(answer.content), enhance(pixels, "dark"))


@given(st.text() | st.text('./\\ \r\n"a'))
def test_a_file_name_is_made_plain(name):
    plain = str(plain_name(name))
    assert PureWindowsPath(plain).parts == (plain,)
    assert not plain.startswith(".")
    assert not set(plain) & set('\r\n"\0')


def test_a_name_stays_text_in_the_header(client, dark_jpeg):
    answer = post(client, dark_jpeg, "../夜; x=<b>.JPG")
    assert answer.headers["content-disposition"] == "attachment; filename*=utf-8''%E5%A4%9C%3B%20x%3D_b__unmurk.JPG"


def test_a_quote_in_a_name_is_not_left_as_its_escape(client, dark_jpeg):
    assert post(client, dark_jpeg, 'the "bay".jpg').headers["content-disposition"].endswith("the%20_bay__unmurk.jpg")


def test_heic_comes_back_with_a_note(client, shared_data):
    answer = post(client, (shared_data / "formats/heic/zPug_3.heic").read_bytes(), "pug.heic")
    assert answer.headers["content-type"] == "image/tiff"
    assert "HEIC" in json.loads(answer.headers["unmurk-notes"])[0]


def test_openapi_describes_the_form(client):
    paths = client.get("/openapi.json").json()["paths"]
    assert set(paths) == {"/api/enhance", "/api/health", "/api/jobs", "/api/jobs/{id}", "/api/jobs/{id}/result"}
    form = paths["/api/enhance"]["post"]["requestBody"]["content"]["multipart/form-data"]["schema"]
    assert set(form["properties"]) == {*CONTROLS, *FILE_CONTROLS, "file", "compare"} - {"device"}
    assert form["properties"]["task"]["enum"] == list(CONTROLS["task"].choices)
    assert (form["properties"]["quality"]["type"], form["properties"]["mask"]["format"]) == ("integer", "binary")


def test_a_mask_is_uploaded_beside_the_picture(client, dark_photo, encode, decode):
    mask = np.zeros(dark_photo.shape[:2], np.uint8)
    mask[:, 200:] = 255
    answer = client.post("/api/enhance?task=dark", files={"file": encode(dark_photo), "mask": encode(mask)})
    np.testing.assert_array_equal(decode(answer.content), enhance(dark_photo, "dark", mask=mask))
    np.testing.assert_array_equal(decode(answer.content)[:, :150], dark_photo[:, :150])
    cut = client.post("/api/enhance", files={"file": encode(dark_photo), "mask": encode(dark_photo, "JPEG")[:3000]})
    assert (cut.status_code, "mask" in cut.text, "unmurk-serve" in cut.text) == (422, True, False)


def test_a_photo_to_be_like_is_uploaded_beside_the_picture(client, dark_photo, encode, decode):
    picture, like = dark_photo[:100, :100], dark_photo[200:]
    answer = client.post("/api/enhance", files={"file": encode(picture), "like": encode(like)})
    np.testing.assert_array_equal(decode(answer.content), enhance(picture, like=like))


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, {"dark": "rsend"}),
        ({"task": "both"}, {"dark": "rsend", "haze": "haze"}),
        ({"task": "haze"}, {"haze": "haze"}),
        ({"model": "atrous"}, {"haze": "atrous"}),
    ],
)
def test_the_servers_model_serves_the_requests_that_it_suits(fields, expected):
    assert Options.parse(fields, Settings(model="rsend")).settings.model_names() == expected


def test_a_clip_comes_back_as_a_clip(client, dark_clip):
    answer = post(client, dark_clip(10), "night.mp4", task="dark")
    assert (answer.headers["content-type"], answer.headers["unmurk-changed"]) == ("video/mp4", "true")
    broken = post(client, dark_clip(10)[:200], "cut.mp4")
    assert broken.status_code == 422
    assert "unmurk-serve" not in broken.text


def test_a_clip_stops_when_its_client_leaves(client, dark_clip, eventually):
    with pytest.raises(httpx.ReadTimeout):
        client.post("/api/enhance", files={"file": ("long.mp4", dark_clip(20_000))}, timeout=httpx.Timeout(60, read=1))
    eventually(lambda: client.get("/api/health").json()["requests"] == 0 and not client.stored(), seconds=20)


def test_a_stopping_server_tells_its_clients_to_retry(serve, dark_clip, eventually):
    client = serve()
    with ThreadPoolExecutor() as clients:
        answer = clients.submit(post, client, dark_clip(20_000), "long.mp4")
        eventually(client.stored)
        client.server.should_exit = True
        assert answer.result().status_code == 503
