"""Small made-up sets in the publishers' layouts, served from the loopback address."""

import hashlib
import io
import json
import os
import tarfile
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from bclab._util.errors import InputError
from bclab.data import fetch as fetching
from bclab.data import public
from bclab.data.catalogue import PUBLIC
from bclab.data.fetch import fetch
from bclab.data.sources import load, present

GREY = np.arange(64, dtype=np.uint8).reshape(8, 8)


def picture(pixels, mode, form="PNG"):
    Image.fromarray(pixels).convert(mode).save(file := io.BytesIO(), form)
    return file.getvalue()


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz", compresslevel=1) as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


BUSI = {
    "__MACOSX/Dataset_BUSI_with_GT/._benign": b"",
    "Dataset_BUSI_with_GT/benign/benign (1).png": picture(GREY, "RGB"),
    "Dataset_BUSI_with_GT/benign/benign (1)_mask.png": picture(GREY < 8, "1"),
    "Dataset_BUSI_with_GT/benign/benign (1)_mask_1.png": picture(GREY > 55, "RGBA"),
    "Dataset_BUSI_with_GT/normal/normal (1).png": picture(GREY, "RGB"),
    "Dataset_BUSI_with_GT/normal/normal (1)_mask.png": picture(GREY > 99, "1"),
}


@pytest.fixture(scope="module")
def published():
    """For each set, each download's bytes and the count of each of its patterns."""
    comments = "\ufeffID;Filename;Objection;Annotation\n{1&2};{benign (1)&normal (1)};;text\n"
    row = {"CaseID": 1, "Image_filename": "case001.png", "Mask_tumor_filename": "case001_tumor.png"}
    row |= {"Pixel_size": 0.008, "BIRADS": 5, "Classification": "malignant"}
    pd.DataFrame([row]).to_excel(sheet := io.BytesIO(), index=False)
    breast = {
        f"{public.BREAST_IMAGES}/case001.png": picture(GREY, "RGBA"),
        f"{public.BREAST_IMAGES}/case001_tumor.png": picture(GREY < 8, "RGBA"),
        f"{public.BREAST_IMAGES}/case001_other1.png": picture(GREY > 55, "RGBA"),
    }
    film = picture(np.full((1024, 1024), 100, np.uint8), "L", "PPM")
    info = b"mdb001 G CIRC B 100 1013 20\r\nmdb001 G CALC M *NOTE 3* \r\nmdb002 D NORM \r\n"
    header = "patient_id,breast_density,left or right breast,image view,assessment,pathology,path\n"
    mixed = "P_00001,2,LEFT,MLO,4,BENIGN,x\nP_00001,2,LEFT,MLO,4,MALIGNANT,x\n"
    train = f'{header}P_00001,2,LEFT,CC,2,BENIGN_WITHOUT_CALLBACK,"a\n"\n{mixed}'
    test = f"{header}P_00002,3,LEFT,CC,5,MALIGNANT,x\n"
    cbis = {"repo-df73/README.md": b"", "repo-df73/other/train/x.jpg": b""}
    for part, name in ("train", "00001_LEFT_CC.jpg"), ("test", "00002_LEFT_CC.jpg"):
        coco = {
            "images": [{"id": 0, "file_name": name, "height": 8, "width": 8}],
            "annotations": [{"image_id": 0, "bbox": [1.5, 4.2, 2, 4]}],
        }
        cbis[f"repo-df73/DETR/DDSM-COCO/{part}/{public.CBIS_BOXES}"] = json.dumps(coco)
        cbis[f"repo-df73/DETR/DDSM-COCO/{part}/{name}"] = picture(GREY, "RGB", "JPEG")
    return {
        "busi": [(comments.encode(), [1]), (zipped(BUSI), [2, 2])],
        "breast-usg": [(sheet.getvalue(), [1]), (zipped(breast), [1, 1])],
        "mias": [(tarred({"Info.txt": info, "mdb001.pgm": film, "mdb002.pgm": film}), [1, 2])],
        "cbis-ddsm-800": [(train.encode(), [1]), (test.encode(), [1]), (zipped(cbis), [1] * 4)],
    }


@pytest.fixture
def served(published, tmp_path, monkeypatch):
    """Point every set at our server, and give the files that it serves, by name."""
    files = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if (content := files.get(self.path[1:])) is None:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Length", str(len(content) + files.get("shortfall", 0)))
            self.end_headers()
            self.wfile.write(content)

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    assert set(published) == {name for name, entry in PUBLIC.items() if entry.downloads}
    for name, contents in published.items():
        downloads = []
        for download, (content, counts) in zip(PUBLIC[name].downloads, contents, strict=True):
            files[download.file] = content
            downloads.append(
                replace(
                    download,
                    url=f"http://127.0.0.1:{server.server_port}/{download.file}",
                    gives=dict(zip(download.gives, counts, strict=True)),
                    sha256=download.sha256 and hashlib.sha256(content).hexdigest(),
                )
            )
        monkeypatch.setitem(PUBLIC, name, replace(PUBLIC[name], downloads=tuple(downloads)))
    monkeypatch.setenv("BCLAB_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("BCLAB_OFFLINE", "0")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield files
    server.shutdown()
    server.server_close()


def contents(folder):
    return {path.name for path in folder.rglob("*") if path.is_file()}


def test_every_set_is_fetched_once_and_loads(served, tmp_path, capsys):
    fetch([])
    shown = capsys.readouterr()
    assert "research purposes ONLY" in shown.out and "100%" in shown.err
    served.clear()
    fetch([])
    assert not [name for name in contents(tmp_path) if name.endswith((".zip", ".gz", ".md"))]

    benign, normal = load("busi")
    assert np.array_equal(benign.image, GREY) and benign.mask.sum() == 16
    assert normal.mask is None and normal.group == benign.group
    (case,) = load("breast-usg")
    assert np.array_equal(case.image, GREY) and case.mask.sum() == 8
    assert (case.pixel_mm, case.facts) == (pytest.approx(0.08), {"birads": "5"})
    mias = load("mias")
    assert mias[0].box == (0, 80, 31, 121) and mias[1].box[2] - mias[1].box[0] == 41
    assert [entry.name for entry in mias.left_out] == ["mdb001-2"]
    cbis = load("cbis-ddsm-800")
    assert list(cbis.labels) == ["benign", "malignant"] and len(cbis.left_out) == 2
    assert cbis[0].box == (4, 1, 8, 4) and cbis[0].image.shape == (8, 8)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "404"),
        (b"<html>Moved</html>", "not a zip or tar"),
        (zipped(BUSI)[:600], "cut short"),
        (zipped({"README": b""}), "does not hold Dataset_BUSI_with_GT"),
        (zipped(dict(list(BUSI.items())[:3])), "lacks 1 of 2"),
        (zipped(BUSI | {"../../../stray": b""}), "leaves its folder"),
    ],
    ids=range(6),
)
def test_a_failure_leaves_no_half_set_and_says_what_to_do(served, tmp_path, content, cause):
    served["Dataset_BUSI.zip"] = content
    with pytest.raises(InputError, match=cause) as caught:
        fetch(["busi"])
    advice = str(caught.value).partition("by hand")[2]
    assert "Dataset_BUSI.zip" in advice and str(tmp_path / "data" / "busi") in advice
    assert not present("busi") and contents(tmp_path) == {public.BUSI_LIST}


def test_a_tar_cannot_write_outside_its_folder(served, tmp_path):
    served["all-mias.tar.gz"] = tarred({"Info.txt": b"", "../../stray": b""})
    with pytest.raises(InputError, match="leaves its folder"):
        fetch(["mias"])
    assert not contents(tmp_path)


def test_a_tars_links_are_not_unpacked(served, tmp_path):
    published, file = io.BytesIO(served["all-mias.tar.gz"]), io.BytesIO()
    with tarfile.open(fileobj=published) as source, tarfile.open(fileobj=file, mode="w") as archive:
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
        archive.addfile(link)
        for member in source:
            archive.addfile(member, source.extractfile(member))
    served["all-mias.tar.gz"] = file.getvalue()
    fetch(["mias"])
    assert present("mias") and not os.path.lexists(tmp_path / "data/mias/link")


def test_a_broken_connection_leaves_nothing(served, tmp_path):
    served["shortfall"] = 100
    with pytest.raises(InputError, match="download failed"):
        fetch(["mias"])
    assert not contents(tmp_path)


def test_a_wrong_checksum_stops_only_that_set(served):
    served[PUBLIC["breast-usg"].downloads[1].file] += b" "
    with pytest.raises(InputError, match="SHA-256"):
        fetch(["breast-usg", "cbis-ddsm-800:test"])
    assert not present("breast-usg") and present("cbis-ddsm-800")


def test_offline_refuses_but_uses_files_got_by_hand(served, tmp_path, monkeypatch):
    monkeypatch.setenv("BCLAB_OFFLINE", "1")
    with pytest.raises(InputError, match="BCLAB_OFFLINE"):
        fetch(["busi"])
    assert not contents(tmp_path)
    (folder := tmp_path / "data/busi").mkdir(parents=True)
    (folder / "archive (1).zip").write_bytes(zipped({f"top/{k}": v for k, v in BUSI.items()}))
    (folder / public.BUSI_LIST).write_bytes(b"<html>")
    with pytest.raises(InputError, match="SHA-256"):
        fetch(["busi"])
    (folder / public.BUSI_LIST).write_bytes(served[public.BUSI_LIST])
    fetch(["busi"])
    assert len(load("busi")) == 2 and "archive (1).zip" in contents(folder)


def test_too_large_an_archive_is_refused(served, monkeypatch):
    monkeypatch.setattr(fetching, "MAX_BYTES", 2**20)
    with pytest.raises(InputError, match="would unpack to more than"):
        fetch(["mias"])


@pytest.mark.parametrize("obstacle", ["file", "read-only"])
def test_a_folder_that_cannot_be_written_gets_a_plain_message(served, tmp_path, obstacle):
    folder = tmp_path / "data"
    if obstacle == "file":
        folder.touch()
    else:
        folder.mkdir(mode=0o555)
        if os.access(folder, os.W_OK):
            pytest.skip("this user can write anywhere")
    with pytest.raises(InputError, match=r"cannot write to .* Set BCLAB_DATA"):
        fetch(["mias"])


def test_an_unknown_name_is_refused_before_any_download(served, tmp_path):
    with pytest.raises(InputError, match="wdbc, busi"):
        fetch(["mias", "ddsm"])
    assert not contents(tmp_path)
