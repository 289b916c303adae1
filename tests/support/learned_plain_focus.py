"""GACN, StackMFF V4 and MCCSR-Net in their plain forms. See `learned_plain`."""

import cv2
import numpy as np
import torch
from torch.nn import functional

from fusekit_learned.gacn import RELEASE as GACN
from fusekit_learned.mccsr import RELEASE as MCCSR
from fusekit_learned.stackmff import RELEASE as STACKMFF
from learned_plain import (
    array,
    batch_norm,
    cat,
    conv,
    guided,
    layer,
    rounded,
    state_of,
    tensor,
    weighted_gray,
    without_small,
)


def gacn_weight(first, second):
    """Return the first source's weight, H×W×1."""
    state = state_of(GACN)

    def block(x, name):
        x = layer(x, state, f"{name}.{name}_Conv2d").relu()
        return batch_norm(x, state, f"{name}.{name}_BatchNorm")

    def activity(gray):
        features = []
        for n in range(4):
            x = block(cat(*features) if n else tensor(gray), f"feature_extraction_conv{n}")
            hidden = (state[f"se_{n}.fc.0.weight"] @ x.mean(dim=(0, 2, 3))).relu()
            features.append(x * (state[f"se_{n}.fc.2.weight"] @ hidden).sigmoid()[:, None, None])
        f = cat(*features)
        padded = functional.pad(f, (1, 0, 1, 0))
        steps = (f - padded[..., 1:, :-1]) ** 2 + (f - padded[..., :-1, 1:]) ** 2
        return functional.conv2d(steps, torch.ones(64, 1, 11, 11), padding=5, groups=64)

    def gate(x, n):
        return x * conv(x, state[f"se_{n}.fc.0.weight"]).sigmoid()

    a, b = (weighted_gray(source, [0.2125, 0.7154, 0.0721]) / 255 for source in (first, second))
    z = gate((1000 * (activity(a) - activity(b))).sigmoid(), 4)
    for n in range(1, 5):
        z = gate(block(z, f"decision_path_conv{n}"), 4 + n)
    d = array((1000 * z).sigmoid()).astype(float)
    g = np.atleast_3d(cv2.GaussianBlur(d, (9, 9), 8, borderType=cv2.BORDER_CONSTANT))
    seam = 1 - np.select([g > 0.8, g < 0.1], [g, 1 - g]) * np.abs(2 * g - 1)
    return seam * guided(d * a + (1 - d) * b, d, 3) + (1 - seam) * d


def gacn(stack):
    w, *later = (gacn_weight(stack[0], frame) for frame in stack[1:])
    if not later:
        return rounded(w * stack[0] + (1 - w) * stack[1])
    votes = np.stack([w, 1 - w, *(w * (1 - other) / (other + 1e-4) for other in later)])
    return np.take_along_axis(stack, votes.argmax(axis=0)[None], axis=0)[0]


def integer_gray(stack, weights):
    if stack.shape[-1] == 1:
        return stack
    return ((stack @ np.array(weights) + sum(weights) // 2) // sum(weights))[..., None]


def stackmff(stack):
    state = state_of(STACKMFF)

    def norm(x, name, epsilon):
        terms = ("running_mean", "running_var", "weight", "bias")
        return functional.batch_norm(x, *(state[f"{name}.{term}"] for term in terms), eps=epsilon)

    def bare(x, name, stride=1):
        kernel = state[f"{name}.weight"]
        groups = x.shape[1] // kernel.shape[1]
        return functional.conv2d(x, kernel, None, stride, kernel.shape[-1] // 2, groups=groups)

    def resize(x, size, corners=False):
        return functional.interpolate(x, size, mode="bilinear", align_corners=corners)

    def residual(x, name, stride=1, attends=False, activation=torch.relu, expands=True):
        parts = (f"feature_extraction.{name}.block.{m}" for m in range(4))

        def part(y, stride=1):
            key = next(parts)
            return norm(bare(y, f"{key}.0", stride), f"{key}.1", 1e-3)

        y = activation(part(activation(part(x)) if expands else x, stride))
        if attends:
            key, means = next(parts), y.mean(dim=(2, 3), keepdim=True)
            hidden = layer(means, state, f"{key}.fc1").relu()
            y = y * functional.hardsigmoid(layer(hidden, state, f"{key}.fc2"))
        y = part(y)
        return x + y if y.shape == x.shape else y

    def unit(x, name, resample=lambda x: x):
        x = norm(layer(x, state, f"{name}.conv1.0"), f"{name}.conv1.1", 1e-6).relu()
        x = resample(norm(layer(x, state, f"{name}.conv2.0"), f"{name}.conv2.1", 1e-6))
        return norm(bare(x.relu(), f"{name}.act"), f"{name}.act.bn", 1e-6)

    def down(x, name):
        return unit(x, f"feature_extraction.{name}", lambda y: functional.max_pool2d(y, 2))

    def up(x, name, skip=None):
        size = 2 * x.shape[2], 2 * x.shape[3]
        x = unit(x, f"feature_extraction.{name}", lambda y: resize(y, size))
        return x if skip is None else x + resize(skip, size)

    def features(x):
        x = residual(bare(x, "feature_extraction.firstconv", 2), "encoder1.0", expands=False)
        e1 = residual(x, "encoder1.1", 2)
        x = residual(residual(e1, "encoder2.0"), "encoder2.1", 2, attends=True)
        e2 = residual(x, "encoder2.2", attends=True)
        e3 = residual(e2, "encoder3.0", attends=True)
        for n, stride in [(1, 2), (2, 1), (3, 1)]:
            e3 = residual(e3, f"encoder3.{n}", stride, activation=functional.hardswish)
        e4 = down(e3, "stages.0")
        e5 = down(e4, "stages.1")
        x = down(e5, "stages.2")
        for n, skip in enumerate([e5, e4, e3, e2, e1, None]):
            x = up(x, f"up_stages{1 + n // 3}.{n % 3}", skip)
        return layer(up(x, "final.0"), state, "feature_extraction.final.1")

    def linear(x, name):
        return functional.linear(x, state[f"{name}weight"], state[f"{name}bias"])

    def layer_norm(x, name):
        return functional.layer_norm(x, (8,), state[f"{name}.weight"], state[f"{name}.bias"])

    def transformer(f, name):
        cells = functional.avg_pool2d(f, 4)
        x = cells.flatten(2).permute(2, 0, 1)
        for key in (f"{name}.layers.0", f"{name}.layers.1"):
            joined = linear(layer_norm(x, f"{key}.norm1"), f"{key}.attn.in_proj_")
            q, k, v = joined.unflatten(2, (3, 4, 2)).permute(2, 0, 3, 1, 4)
            heads = (q @ k.mT / 2**0.5).softmax(dim=-1) @ v
            x = x + linear(heads.transpose(1, 2).flatten(2), f"{key}.attn.out_proj.")
            hidden = functional.gelu(linear(layer_norm(x, f"{key}.norm2"), f"{key}.ffn.0."))
            x = x + linear(hidden, f"{key}.ffn.2.")
        return resize(x.permute(1, 2, 0).reshape(cells.shape), f.shape[2:], corners=True)

    height, width = stack.shape[1:3]
    grays = torch.cat([tensor(gray) / 255 for gray in integer_gray(stack, [9798, 19235, 3735])])
    f = features(resize(grays, (height + -height % 32, width + -width % 32)))
    f = 2 * f + transformer(f, "refinement_cycles.0.inter_model")
    f = f + unit(f, "refinement_cycles.0.intra_refiner.refiner.0.0")
    f = f + transformer(f, "layer_interaction.layer_interaction_depth")
    index = f.amax(dim=1).numpy().argmax(axis=0).astype(np.uint16)
    index = cv2.resize(index, (width, height), interpolation=cv2.INTER_NEAREST)
    return np.take_along_axis(stack, index[None, ..., None], axis=0)[0]


def mccsr(stack):
    state = state_of(MCCSR)["model"]

    def mirrored(x, name, dilation):
        padded = functional.pad(x, (dilation,) * 4, "reflect")
        return functional.conv2d(
            padded, state[f"module.{name}.basic_unit.weight"], dilation=dilation
        )

    def shrink(z, r, tau):
        low, high = r.clamp(max=0), r.clamp(min=0)
        if tau < 0:
            inner = torch.where(z < high, z, z - tau)
        else:
            inner = torch.where(z > high + tau, z - tau, z.clamp(low, high))
        return torch.where(z < low - tau, z + tau, inner)

    def stage(name, a, b, p, q, dilation):
        def update(code, image, other, side):
            decoded = mirrored(code, f"{name}.layer_d_{side}", dilation)
            z = code - mirrored(decoded, f"{name}.layer_e_{side}", dilation)
            z = z + mirrored(image, f"{name}.layer_in_{side}", dilation)
            return shrink(z, other, 2 * state[f"module.{name}.lam"])

        a = update(a, p, b, "u")
        return a, update(b, q, a, "s")

    def activity(code, side):
        return functional.avg_pool2d(code.abs().sum(dim=1, keepdim=True), side, 1, side // 2)

    p, q = x, y = [tensor(gray) / 255 for gray in integer_gray(stack, [19595, 38470, 7471])]
    u = s = v = t = torch.zeros(1, 64, *x.shape[2:])
    for i in range(4):
        u, s = stage(f"net_c.{i}", u, s, p, q, 3)
        p, q = x - mirrored(u, f"conv_u.{i}", 3), y - mirrored(s, f"conv_s.{i}", 3)
        v, t = stage(f"net_t.{i}", v, t, p, q, 1)
        if i < 3:
            p, q = x - mirrored(v, f"conv_v.{i}", 1), y - mirrored(t, f"conv_t.{i}", 1)
    coarse = mirrored(cat(activity(u, 19), activity(s, 19)), "conv_r1", 1)
    fine = mirrored(cat(activity(v, 7), activity(t, 7)), "conv_r2", 1)
    m = array(conv(cat(coarse, fine), state["module.conv_r3.weight"]))[..., 0]
    second_wins = without_small(1 - without_small((m > 0).astype(np.uint8), 4), 4)
    return np.where(second_wins[..., None], stack[1], stack[0])


FORMS = {"gacn": gacn, "mccsr": mccsr, "stackmff": stackmff}
