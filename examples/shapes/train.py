#!/usr/bin/env python3
"""Trains the example network on shapes that it draws, and writes the files beside this script.

Needs TensorFlow 2.19 and Pillow. The results are committed, so nothing else does.
"""

import math
import random
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from PIL import Image, ImageDraw

Array = Any
Point = tuple[float, float]

SIDE = 48
OVERSAMPLING = 3
TRAINING_PICTURES = 18000
TEST_PICTURES = 1200
EPOCHS = 6
BATCH = 48


def polygon(corners: int, radii: tuple[float, ...] = (1,)) -> list[Point]:
    """Corners at equal angles, whose distances from the centre take turns among `radii`."""
    polar = [(radii[i % len(radii)], math.tau * i / corners) for i in range(corners)]
    return [(radius * math.cos(angle), radius * math.sin(angle)) for radius, angle in polar]


def turned(points: list[Point], angle: float) -> list[Point]:
    cos, sin = math.cos(angle), math.sin(angle)
    return [(x * cos - y * sin, x * sin + y * cos) for x, y in points]


CROSS_ARM = [(0.28, -0.28), (0.96, -0.28), (0.96, 0.28)]
OUTLINES = {
    "circle": polygon(48),
    "cross": [point for arm in range(4) for point in turned(CROSS_ARM, arm * math.tau / 4)],
    "ring": polygon(48),
    "square": polygon(4),
    "star": polygon(10, (1, 0.42)),
    "triangle": polygon(3),
}
LABELS = list(OUTLINES)


def contrasting_colours() -> list[tuple[int, ...]]:
    while True:
        first, second = (tuple(random.choices(range(256), k=3)) for _ in range(2))
        if math.dist(first, second) > 140:
            return [first, second]


def draw(label: str) -> Array:
    """One shape of any colour, size, place and angle, with some noise."""
    side = SIDE * OVERSAMPLING
    paper, ink = contrasting_colours()
    radius = random.uniform(0.27, 0.46) * side
    left, top = (random.uniform(radius, side - radius) for _ in range(2))
    outline = turned(OUTLINES[label], random.uniform(0, math.tau))
    picture = Image.new("RGB", (side, side), paper)
    layers = [(radius, ink), (radius * 0.6, paper)] if label == "ring" else [(radius, ink)]
    for scale, colour in layers:
        ImageDraw.Draw(picture).polygon(
            [(left + x * scale, top + y * scale) for x, y in outline], fill=colour)
    noise = np.random.normal(0, random.uniform(0, 8), (SIDE, SIDE, 3))
    return np.clip(np.asarray(picture.reduce(OVERSAMPLING)) + noise, 0, 255).astype(np.uint8)


def draw_many(count: int) -> tuple[Array, Array]:
    classes = np.arange(count) % len(LABELS)
    return np.stack([draw(LABELS[index]) for index in classes]), classes


def normalized(tensor: Any, layer: Any, activate: bool = True) -> Any:
    tensor = keras.layers.BatchNormalization(momentum=0.9)(layer(tensor))
    return keras.layers.ReLU(6)(tensor) if activate else tensor


def separable(tensor: Any, channels: int, stride: int) -> Any:
    """A depthwise and a pointwise convolution, with a shortcut where the shape allows one."""
    spatial = normalized(tensor, keras.layers.DepthwiseConv2D(3, stride, "same"))
    mixed = normalized(spatial, keras.layers.Conv2D(channels, 1), activate=stride != 1)
    return tensor + mixed if stride == 1 else mixed


def build_network() -> Any:
    picture = keras.Input((SIDE, SIDE, 3), name="picture")
    tensor = normalized(picture, keras.layers.Conv2D(16, 3, 2, "same"))
    tensor = normalized(tensor, keras.layers.Conv2D(32, 3, 2, "same"))
    for channels, stride in [(32, 1), (64, 2), (64, 1)]:
        tensor = separable(tensor, channels, stride)
    tensor = keras.layers.Flatten()(keras.layers.AveragePooling2D(SIDE // 8)(tensor))
    return keras.Model(picture, keras.layers.Dense(len(LABELS), "softmax")(tensor), name="shapes")


def train(pictures: Array, classes: Array) -> Any:
    network = build_network()
    rate = keras.optimizers.schedules.CosineDecay(0.006, EPOCHS * len(pictures) // BATCH)
    # Smoothing keeps the scores off 0 and 1, where they would hide an error in an earlier layer.
    network.compile(keras.optimizers.Adam(rate),
                    keras.losses.CategoricalCrossentropy(label_smoothing=0.1), metrics=["accuracy"])
    network.fit(pictures / np.float32(255), np.eye(len(LABELS))[classes], BATCH, EPOCHS, verbose=2)
    return network


def quantize(network: Any, pictures: Array) -> bytes:
    # A fixed batch size keeps shape arithmetic out of the graph.
    picture = keras.Input((SIDE, SIDE, 3), batch_size=1, name="picture")
    converter = tf.lite.TFLiteConverter.from_keras_model(keras.Model(picture, network(picture)))
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([one[None] / np.float32(255)] for one in pictures)
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    # One scale for the last layer's weights, which every version of TFLite can run.
    converter._experimental_disable_per_channel_quantization_for_dense_layers = True
    return bytes(converter.convert())


def as_input(picture: Array) -> Array:
    return (picture[None].astype(np.int16) - 128).astype(np.int8)


class Reference:
    """Runs a model on TFLite's reference kernels, which the simulator must equal."""

    def __init__(self, model: bytes) -> None:
        self.interpreter = tf.lite.Interpreter(
            model_content=model,
            experimental_op_resolver_type=tf.lite.experimental.OpResolverType.BUILTIN_REF)
        self.interpreter.allocate_tensors()

    def __call__(self, picture: Array) -> Array:
        interpreter = self.interpreter
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], as_input(picture))
        interpreter.invoke()
        return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])


def write_case(folder: Path, picture: Array, reference: Reference) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    as_input(picture).tofile(folder / "input0.bin")
    reference(picture).tofile(folder / "output0.bin")


def main() -> None:
    keras.utils.set_random_seed(1)
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    pictures, classes = draw_many(TRAINING_PICTURES)
    model = quantize(train(pictures, classes), pictures[:300])

    here = Path(__file__).parent
    (here / "model.tflite").write_bytes(model)
    (here / "labels.txt").write_text("".join(f"{label}\n" for label in LABELS))
    (here / "samples").mkdir(exist_ok=True)
    reference = Reference(model)
    pictures, classes = draw_many(TEST_PICTURES)
    for label, picture in zip(LABELS, pictures):
        Image.fromarray(picture).save(here / "samples" / f"{label}.png")
        write_case(here / "cases" / label, picture, reference)
    noise = np.random.randint(0, 256, (SIDE, SIDE, 3), np.uint8)
    write_case(here / "cases" / "noise", noise, reference)

    right = sum(reference(picture).argmax() == index for picture, index in zip(pictures, classes))
    print(f"The int8 model names {right} of {TEST_PICTURES} unseen pictures correctly.")


if __name__ == "__main__":
    main()
