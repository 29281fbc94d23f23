#!/usr/bin/env python3
"""Makes a 16x8 MobileNet V2 and an 8-bit ViT-Tiny with random weights, for the benchmarks.

Each gets a folder with model.tflite, and case0/ with an input and the reference kernels' output.
Needs TensorFlow 2.19.1.
"""
import argparse
import sys
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests/compiler/fixtures"))
import reference  # noqa: E402

PICTURE = (1, 224, 224, 3)
CLASSES = 1000


def mobilenet_v2(picture: Any) -> Any:
    model = keras.applications.MobileNetV2(input_tensor=picture, weights=None, classes=CLASSES,
                                           classifier_activation=None)
    # With Keras's own starting weights the signal dies away within a few layers.
    for layer in model.layers:
        if isinstance(layer, (keras.layers.Conv2D, keras.layers.DepthwiseConv2D)):
            shape = layer.kernel.shape
            taps = np.prod(shape[:3] if isinstance(layer, keras.layers.Conv2D) else shape[:2])
            layer.kernel.assign(np.random.normal(0, np.sqrt(1.5 / taps), shape))
        elif isinstance(layer, keras.layers.BatchNormalization):
            layer.beta.assign(np.random.normal(0, 0.1, layer.beta.shape))
    return model.output


def vit_tiny(picture: Any) -> Any:
    width, heads, depth, patch = 192, 3, 12, 16
    layers = keras.layers
    random_bias = {"bias_initializer": "random_normal"}
    x = layers.Reshape((-1, width))(layers.Conv2D(width, patch, patch, **random_bias)(picture))
    class_token = np.random.normal(0, 0.2, (1, 1, width)).astype(np.float32)
    x = keras.ops.concatenate([class_token, x], axis=1)
    x = x + np.random.normal(0, 0.2, x.shape).astype(np.float32)
    for _ in range(depth):
        normal = layers.LayerNormalization()(x)
        x = x + layers.MultiHeadAttention(heads, width // heads, **random_bias)(normal, normal)
        hidden = layers.Dense(4 * width, "gelu", **random_bias)(layers.LayerNormalization()(x))
        x = x + layers.Dense(width, **random_bias)(hidden)
    return layers.Dense(CLASSES, **random_bias)(layers.LayerNormalization()(x)[:, 0])


def make(folder: Path, network: Any, activations: str) -> None:
    keras.utils.set_random_seed(1)
    picture = keras.Input(batch_shape=PICTURE)
    converter = tf.lite.TFLiteConverter.from_keras_model(keras.Model(picture, network(picture)))
    samples = [[np.random.uniform(-1, 1, PICTURE).astype(np.float32)] for _ in range(2)]
    file = reference.quantize(converter, lambda: samples, activations)
    limits: Any = np.iinfo(activations)
    values = np.random.randint(limits.min, limits.max + 1, PICTURE).astype(activations)
    [output] = reference.make_case(folder.name, file, [values]).outputs
    (folder / "case0").mkdir(parents=True, exist_ok=True)
    (folder / "model.tflite").write_bytes(file)
    values.tofile(folder / "case0/input0.bin")
    (folder / "case0/output0.bin").write_bytes(output.data)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    make(folder / "mobilenet_v2_16x8", mobilenet_v2, "int16")
    make(folder / "vit_tiny", vit_tiny, "int8")


if __name__ == "__main__":
    main()
