"""Loading a model, running it, and looking into it."""

import hashlib
import re
import sys
from pathlib import Path

import numpy as np
import pytest
import samples
import triv2
from samples import MODEL, NAMES, SHAPES, classify, picture, scores


@pytest.mark.any_device
def test_outputs_equal_those_of_the_reference_kernels() -> None:
    model = triv2.load(MODEL)
    results = [model.run(picture(name)) for name in NAMES]
    assert [outputs[0].tobytes() for outputs in results] == [scores(name) for name in NAMES]
    assert (results[0][0].shape, results[0][0].dtype) == ((1, 6), np.int8)


@pytest.mark.parametrize("flags", [[], ["--layout", "triv2"]])
def test_a_compiled_file_keeps_the_sources_tensors(tmp_path: Path, flags: list[str]) -> None:
    samples.command("triv2", "compile", MODEL, "-o", tmp_path / "m.tvn", *flags)
    source, compiled = triv2.load(MODEL), triv2.load(tmp_path / "m.tvn")
    assert (compiled.inputs, compiled.outputs) == (source.inputs, source.outputs)
    assert compiled.outputs == (
        triv2.Tensor("output_0", (1, 6), np.dtype("int8"), 1 / 256, -128),
    )
    assert compiled.inputs[0].name == "picture"
    assert classify(compiled, "ring") == scores("ring")


def test_a_file_from_an_earlier_release_has_four_axes_and_no_names() -> None:
    model = triv2.load(samples.public("released/a5bc3f3/mlperf_kws.tvn"))
    case = samples.public("models/mlperf_kws/case0")
    assert (model.outputs[0].name, model.outputs[0].shape) == ("", (1, 1, 1, 12))
    outputs = model.run(*samples.case_inputs(model, case))
    assert [output.tobytes() for output in outputs] == samples.case_outputs(model, case)


@pytest.mark.parametrize("name", ["models/split_concat", "zoo/top_k", "zoo/text_encoder",
                                  "zoo/int16_mobile", "zoo/peak_mask"])
def test_other_types_and_several_tensors(name: str) -> None:
    folder = samples.public(name)
    model = triv2.load(folder / "model.tflite")
    outputs = model.run(*samples.case_inputs(model, folder / "case1"))
    assert [each.tobytes() for each in outputs] == samples.case_outputs(model, folder / "case1")


@pytest.mark.parametrize("dtype", ["float32", "float64", ">f4"])
def test_floats_are_real_values(dtype: str) -> None:
    model = triv2.load(MODEL)
    reals = model.inputs[0].dequantize(picture("star")).astype(dtype)
    assert model.run(reals)[0].tobytes() == scores("star")
    (probabilities,) = model.run(reals, real=True)
    assert probabilities.dtype == np.float32
    stored = np.frombuffer(scores("star"), np.int8).tolist()
    assert probabilities.tolist() == [[(each + 128) / 256 for each in stored]]


def test_real_values_far_out_of_range_draw_a_warning() -> None:
    with pytest.warns(UserWarning, match="input 0: 100% of its values lie outside"):
        triv2.load(MODEL).run(np.full((1, 48, 48, 3), 1e6))


def test_the_arrays_order_in_memory_does_not_matter() -> None:
    fortran = np.asfortranarray(picture("star"))
    assert triv2.load(MODEL).run(fortran)[0].tobytes() == scores("star")


def test_integers_of_another_width_are_taken_only_as_indices_that_fit() -> None:
    folder = samples.public("zoo/text_encoder")
    model = triv2.load(folder / "model.tflite")
    (tokens,) = samples.case_inputs(model, folder / "case0")
    assert np.array_equal(model.run(tokens.tolist())[0], model.run(tokens)[0])
    for wrong in (tokens.astype(np.int64) + 2**40, tokens + 0.5):
        with pytest.raises(TypeError, match="stored values of int32"):
            model.run(wrong)


def test_a_wrong_array_is_told_the_right_one() -> None:
    model = triv2.load(MODEL)
    for shape in [(48, 48, 3), (1, 3, 48, 48), (6912,), ()]:
        with pytest.raises(ValueError, match=re.escape(f"(1, 48, 48, 3), not {shape}")):
            model.run(np.zeros(shape, np.int8))
    with pytest.raises(ValueError, match=re.escape("1 array(s), of shape (1, 48, 48, 3), not 0")):
        model.run()
    with pytest.raises(TypeError, match="stored values of int8.*for pixels"):
        model.run(picture("star").view(np.uint8))


def test_a_bad_file_is_refused_with_the_cause() -> None:
    with pytest.raises(FileNotFoundError):
        triv2.load("/nonexistent.tflite")
    with pytest.raises(ValueError, match="star.png: not a .tvn model, but a PNG picture"):
        triv2.load(SHAPES / "samples/star.png")
    with pytest.raises(ValueError, match="already compiled for Google's Edge TPU"):
        triv2.load(samples.public("foreign/for_edgetpu.tflite"))


def test_the_compilers_options_choose_shapes_and_outputs() -> None:
    first = triv2.load(MODEL).layers(picture("star"))[0]
    with pytest.warns(UserWarning, match="changes a fixed size"):
        model = triv2.load(MODEL, input_shapes=[(2, 48, 48, 3)], outputs=[first.tensor.name])
    (both,) = model.run(np.concatenate([picture("ring"), picture("star")]))
    assert model.outputs[0].name == first.tensor.name
    assert np.array_equal(both[1:], first.values)


def test_a_model_can_start_at_a_tensor_inside_it() -> None:
    whole = triv2.load(MODEL)
    first = whole.layers(picture("star"))[0]
    rest = triv2.load(MODEL, inputs=[f"@{first.tensor_index}"])
    assert np.array_equal(rest.run(first.values)[0], whole.run(picture("star"))[0])


def test_each_layer_equals_the_reference_kernels() -> None:
    folder = samples.public("models/mlperf_resnet8")
    model = triv2.load(folder / "model.tflite")
    found = [
        f"{layer.tensor_index} {layer.op_index} {layer.op_name} {layer.values.dtype} "
        f"{'x'.join(map(str, layer.values.shape))} {hashlib.sha256(layer.values).hexdigest()}"
        for layer in model.layers(*samples.case_inputs(model, folder / "case0"))
    ]
    assert found == (folder / "case0/tensors.sha256").read_text().splitlines()[1:]


def test_truth_values_are_bool() -> None:
    folder = samples.public("zoo/peak_mask")
    whole = triv2.load(folder / "model.tflite")
    inputs = samples.case_inputs(whole, folder / "case0")
    mask = next(layer for layer in whole.layers(*inputs) if layer.tensor.dtype == bool)
    (output,) = triv2.load(folder / "model.tflite", outputs=[f"@{mask.tensor_index}"]).run(*inputs)
    assert output.dtype == bool and output.any() and np.array_equal(output, mask.values)


def test_state_carries_over_until_a_reset() -> None:
    folder = samples.public("zoo/tflm_dtln")
    model = triv2.load(folder / "model.tflite")
    inputs = samples.case_inputs(model, folder / "case0")
    model.profile()  # Neither of these may advance the state.
    model.layers(*inputs)
    runs = [[output.tobytes() for output in model.run(*inputs)] for _ in range(40)]
    assert runs[0] == samples.case_outputs(model, folder / "case0")
    assert runs[39] == samples.case_outputs(model, folder / "case0/run40") != runs[0]
    model.reset()
    assert [output.tobytes() for output in model.run(*inputs)] == runs[0]


@pytest.mark.any_device
def test_the_profile_is_the_commands() -> None:
    model, other = triv2.load(MODEL), triv2.load(MODEL)
    unnumbered = {"req_id": 0}
    expected = samples.command_profile() | unnumbered
    assert model.profile() | unnumbered == expected
    classify(model, "star")
    assert model.profile() == model.profile()
    for _ in range(40):  # The device keeps 32.
        classify(other, "star")
    assert model.profile() | unnumbered == expected
    by_operation = samples.command_profile("--by", "operation")
    assert model.profile("operation") | unnumbered == by_operation | unnumbered != expected


def test_pictures_and_labels_are_read_as_the_command_reads_them(tmp_path: Path) -> None:
    model, star = triv2.load(MODEL), SHAPES / "samples/star.png"
    assert model.run(model.read_input(star))[0].tobytes() == scores("star")
    samples.command("triv2", "infer", MODEL, star, "--pixel-range=1,0", "--output-dir", tmp_path)
    (negative,) = model.run(model.read_input(star, pixel_range=(1, 0)))
    assert negative.tobytes() == (tmp_path / "output0.bin").read_bytes() != scores("star")

    (tmp_path / "labels.txt").write_bytes(b"4: star\r\n0: caf\xc3\xa9\r\n")
    assert model.read_labels(tmp_path / "labels.txt") == ["café", "", "", "", "star", ""]
    (tmp_path / "cut.png").write_bytes(star.read_bytes()[:200])
    with pytest.raises(ValueError, match="cut.png: it is a damaged PNG"):
        model.read_input(tmp_path / "cut.png")


def test_the_metadata_gives_the_pixel_range_and_the_labels() -> None:
    model = triv2.load(Path(__file__).parents[1] / "toolkit/fixtures/described.tflite")
    star = SHAPES / "samples/star.png"
    assert model.pixel_range() == [(-1, 1), (0, 1), (-2, 0)]
    assert model.read_labels()[model.run(model.read_input(star))[0].argmax()] == "green"
    flat = model.read_input(star, pixel_range=[(1, 1), (2, 2), (3, 3)])
    assert flat.reshape(4, 3).tolist() == [[1, 2, 3]] * 4
    with pytest.raises(ValueError, match="no labels"):
        triv2.load(MODEL).read_labels()
    with pytest.raises(ValueError, match="pixel_range="):
        triv2.load(samples.public("faults/inputs/identity_float32.tflite")).read_input(star)


def test_a_model_takes_a_name_and_errors_name_keywords() -> None:
    with pytest.raises(ValueError, match="name has more than 127 bytes"):
        triv2.load(MODEL, name="n" * 128)
    assert triv2.load(MODEL, name="front door").inputs[0].name == "picture"
    with pytest.raises(ValueError, match="choose one that it has with signature="):
        triv2.load(MODEL, signature="absent")


def test_the_example_counts_a_misfiled_picture(tmp_path: Path) -> None:
    for folder, name in [("star", "star"), ("ring", "ring"), ("ring", "cross"), ("all", "square")]:
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / f"{name}.png").symlink_to(SHAPES / f"samples/{name}.png")
    example = samples.EXAMPLES / "python/accuracy.py"
    output = samples.command(sys.executable, example, MODEL, SHAPES / "labels.txt", tmp_path)
    assert output.startswith("3 of 4 right (75.0%)\n  1 of 'ring' taken for 'cross'\n")


def test_the_version_is_the_commands() -> None:
    assert samples.command("triv2", "--version").split()[1] == triv2.__version__
