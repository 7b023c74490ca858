"""With the real model, which `.ci/network` installs PyTorch for."""

import json
from pathlib import Path

import numpy as np
import pytest

import sigt_core as sigt
from sigt_network import Network

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


def stripes(height=224, width=336):
    """Stripes and specks of the same two greys, in quarters that place alone does not sort."""
    rows, columns = np.indices((height, width))
    truth = (columns >= width // 2) ^ (rows >= height // 2)
    specks = np.random.default_rng(0).integers(0, 2, (height, width))
    return np.where(np.where(truth, specks, columns // 4 % 2), 200, 60).astype(np.uint8), truth


@pytest.fixture
def tiny():
    """A small network with random weights, in a folder."""
    torch.manual_seed(0)
    config = transformers.Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2)
    transformers.Dinov2Model(config).save_pretrained("tiny")
    Path("tiny/preprocessor_config.json").write_text('{"image_mean": [0.5, 0.5, 0.5]}')
    return str(Path("tiny").resolve())


def features(step, image):
    tile = sigt.Tile(image)
    return step.transform_tile(tile, step.fit_tiles([tile]))


def test_it_tells_textures_apart_and_its_model_labels_a_mirror_image():
    picture, truth = stripes()
    assert sigt.compare(truth, sigt.segment(picture, 2).labels).accuracy < 55
    model = sigt.fit(picture, 2, "network:scale=1 | kmeans")
    model.save("model.json")
    labels = model.predict(picture)
    assert sigt.compare(truth, labels).accuracy > 95
    mirrored = sigt.segment(picture[:, ::-1], apply="model.json").labels
    assert np.mean(mirrored[:, ::-1] == labels) > 0.9


def test_it_gives_the_principal_components_of_the_model_run_by_hand():
    picture = np.random.default_rng(0).integers(0, 256, (56, 84, 3), np.uint8)
    ours = features(Network(scale=1, components=3), sigt.Image(picture, "bands"))
    model = transformers.AutoModel.from_pretrained("facebook/dinov2-small")
    pixels = (picture / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    with torch.no_grad():
        tokens = model(torch.tensor(pixels).float().permute(2, 0, 1)[None])[0][0, 1:].numpy()
    tokens /= np.linalg.norm(tokens, axis=1, keepdims=True)
    left, lengths, _ = np.linalg.svd(tokens - tokens.mean(axis=0), full_matrices=False)
    assert np.allclose(abs(ours), abs(left * lengths)[:, :3].reshape(4, 6, 3), atol=1e-3)


def test_it_conforms(tiny):
    sigt.assert_conforms(Network(model=tiny, scale=1))


def test_masked_values_change_nothing(tiny):
    picture, mask = stripes()
    step = [Network(model=tiny, scale=1), "kmeans"]
    other = np.where(mask, picture, 255).astype(np.uint8)
    labels = sigt.segment(picture, 3, step, mask=mask).labels
    assert np.array_equal(labels, sigt.segment(other, 3, step, mask=mask).labels)
    assert np.array_equal(labels > 0, mask)


def test_a_volume_is_done_slice_by_slice(tiny):
    picture, step = stripes(56, 84)[0], Network(model=tiny, scale=1, components=2)
    volume = features(step, sigt.Image(np.stack([picture] * 3), "volume"))
    assert np.allclose(volume, features(step, sigt.Image(picture, "grey")), atol=1e-4)


def test_the_depth_of_the_values_does_not_matter(tiny):
    picture, step = stripes(56, 84)[0], Network(model=tiny, scale=1, components=2)
    deep, real = (
        features(step, sigt.Image(p, "grey")) for p in (picture * np.uint16(99), picture / 7)
    )
    assert np.allclose(deep, real, atol=1e-4)


def test_a_saved_model_starts_no_download(tiny, monkeypatch):
    picture = stripes(56, 84)[0]
    sigt.fit(picture, 2, [Network(model=tiny), "kmeans"]).save("model.json")
    text = Path("model.json").read_text().replace(json.dumps(tiny), '"somebody/something"')
    Path("other.json").write_text(text)
    asked = []

    def load(name, **options):
        asked.append((name, options["local_files_only"]))
        raise OSError("not here")

    monkeypatch.setattr(transformers.AutoModel, "from_pretrained", load)
    with pytest.raises(sigt.SigtError, match="starts no download"):
        sigt.segment(picture, apply="other.json")
    assert set(asked) == {("somebody/something", True)}


def test_what_it_cannot_do_is_explained(tiny):
    picture = stripes(56, 84)[0]
    with pytest.raises(sigt.SigtError, match="one band or three, but there are 4"):
        sigt.segment(np.dstack([picture] * 4) / 2, 2, [Network(model=tiny), "kmeans"])
    with pytest.raises(sigt.SigtError, match="try device=cpu"):
        sigt.segment(picture, 2, [Network(model=tiny, device="abacus"), "kmeans"])
    Path(tiny, "model.safetensors").rename(Path(tiny, "pytorch_model.bin"))
    with pytest.raises(sigt.SigtError, match="with safetensors weights"):
        sigt.segment(picture, 2, [Network(model=tiny), "kmeans"])


def test_a_networks_settings_cannot_name_a_kernel_to_download(tiny):
    file = Path(tiny, "config.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"attn_implementation": "no/such"}))
    picture = sigt.Image(stripes(28, 28)[0], "grey")
    assert features(Network(tiny, scale=1), picture).shape == (2, 2, 16)
