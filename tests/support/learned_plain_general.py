"""The plain forms of MEFLUT, FFMEF, ReFusion, SDNet and MUFusion. See ``learned_plain.py``."""

from functools import partial

import numpy as np
import torch
from PIL import Image
from torch.nn import functional

from fusekit_learned.ffmef import RELEASES as FFMEF
from fusekit_learned.meflut import load_tables
from fusekit_learned.mufusion import RELEASES as MUFUSION
from fusekit_learned.refusion import RELEASES as REFUSION
from fusekit_learned.sdnet import RELEASES as SDNET
from learned_plain import (
    array,
    back,
    cat,
    chroma,
    conv,
    layer,
    min_max,
    rgb,
    state_of,
    tensor,
    tensorflow_layer,
    to_rgb,
    truncated,
    weighted_gray,
)

BT601 = [0.299, 0.587, 0.114]


def meflut(stack):
    """The sources come darkest first."""
    size, tables = stack.shape[1:3], torch.tensor(load_tables()[len(stack)]).float()
    large = rgb(stack)[::-1]
    low = [min(128, *size) * side // min(size) for side in size]
    small = [Image.fromarray(s).resize(low[::-1], Image.Resampling.BILINEAR) for s in large]
    sums = torch.tensor(np.array(small) @ [299, 587, 114])
    guide = sums[:, None] / 255_000
    x = torch.stack([table[each // 1000] for table, each in zip(tables, sums, strict=True)])[
        :, None
    ]
    to_yuv = np.float32([BT601, [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]])
    yuv = torch.cat([tensor(np.float32(image) / 255 @ to_yuv.T) for image in large])

    mean = partial(
        functional.avg_pool2d, kernel_size=5, stride=1, padding=2, count_include_pad=False
    )
    a = (mean(guide * x) - mean(guide) * mean(x)) / (mean(guide**2) - mean(guide) ** 2 + 1)
    b = mean(x) - a * mean(guide)
    a, b = (functional.interpolate(term, size, mode="bilinear") for term in (a, b))
    weights = cat(a * yuv[:, :1] + b, yuv[:, 1:]).abs() + 1e-8
    fused = 255 * array((weights * yuv).sum(dim=0, keepdim=True) / weights.sum(dim=0))
    fused = to_rgb(fused[..., :1], fused[..., 1:] + 128, 1.402, (0.344136, 0.714136), 1.772)
    return fused[..., : stack.shape[3]]


def ffmef(stack, task):
    state = state_of(FFMEF[task])["model"]

    def norm(x, p):
        return functional.instance_norm(x, weight=state[f"{p}.weight"], bias=state[f"{p}.bias"])

    def res(p, x):
        t = layer(x, state, f"{p}.conv_1")
        t = functional.leaky_relu(cat(norm(t[:, :2], f"{p}.norm"), t[:, 2:]), 0.2)
        t = functional.leaky_relu(layer(t, state, f"{p}.conv_2.0"), 0.2)
        return t + layer(x, state, f"{p}.identity")

    def block(p, x):
        return res(f"encode.layer_{p}.body.0", x)

    def step(p, x):
        convolve = functional.conv_transpose2d if p.startswith("up") else functional.conv2d
        p = f"encode.{p}.conv"
        x = convolve(x, state[f"{p}.0.weight"], state[f"{p}.0.bias"], padding=1)
        return norm(x, f"{p}.1").relu()

    def skip(n, u, x):
        p = f"encode.skip{n}"
        body = norm(layer(cat(u, x), state, f"{p}.body.0"), f"{p}.body.1").relu()
        return state[f"{p}.alpha1"] * body + state[f"{p}.alpha2"] * x

    def merge(n, u, x):
        p = f"encode.fus{n}"
        return state[f"{p}.alpha1"] * res(f"{p}.body.0", cat(u, x)) + state[f"{p}.alpha2"] * x

    def features(y):
        x = layer(y, state, "preconv")
        e1 = block("dowm1", x)
        d1 = skip(1, x, step("dowm1", e1))
        e2 = block("dowm2", d1)
        f3 = block("bottom", skip(3, x, skip(2, d1, step("dowm2", e2))))
        f2 = merge(2, e2, block("up2", skip(4, f3, step("up2", f3))))
        return merge(1, e1, skip(6, f3, block("up1", skip(5, f2, step("up1", f2))))), f2, f3

    lumas = [tensor((16 + source @ [0.256789, 0.504129, 0.097906]) / 255) for source in rgb(stack)]
    o = 0
    for n, pair in enumerate(zip(*map(features, lumas), strict=True), 1):
        s, p = f"sca{n}.spatial_attention", f"kp{n}.spatial_attention"
        m = layer(layer(cat(*pair), state, f"{s}.0").relu(), state, f"{s}.2").sigmoid()
        for f, share, y in zip(pair, m.split(1, dim=1), lumas, strict=True):
            k = layer(layer(f * share, state, f"{p}.0").relu(), state, f"{p}.2").relu()
            k = layer(k, state, f"{p}.4")
            around = functional.unfold(y, 2 * n - 1, padding=n - 1).view_as(k)
            o = o + state[f"alpha{n}"] * (k * around).sum(dim=1, keepdim=True)
    t = 1.164383 * (255 * array(o).clip(0, 1) - 16)
    if stack.shape[3] == 1:
        return truncated(t)
    to_chroma = np.array([[-0.148223, -0.290992, 0.439215], [0.439215, -0.367789, -0.071426]])
    chromas = 128 + stack @ to_chroma.T
    fused = (chromas[1] if task == "infrared" else chroma(chromas)) - 128
    return truncated(t + fused @ np.array([[0, -0.391762, 2.01723], [1.596027, -0.812969, 0]]))


def refusion(stack, task):
    state = state_of(REFUSION[task])

    def project(p, x):
        return conv(x, state[f"{p}.weight"])

    def norm(p, x):
        x = x.permute(0, 2, 3, 1)
        x = functional.layer_norm(
            x, x.shape[3:], state[f"{p}.body.weight"], state[f"{p}.body.bias"]
        )
        return x.permute(0, 3, 1, 2).contiguous()

    def expand(p, q, x):
        x = project(p, x)
        return functional.conv2d(x, state[f"{q}.weight"], padding=1, groups=x.shape[1])

    def attend(q, k, v, temperature):
        q, k, heads = (x.reshape(8, x.shape[1] // 8, -1) for x in (q, k, v))
        scores = functional.normalize(q, dim=2) @ functional.normalize(k, dim=2).mT
        return ((scores * state[temperature]).softmax(dim=2) @ heads).view_as(v)

    def block(p, x):
        qkv = expand(f"{p}.attn.qkv", f"{p}.attn.qkv_dwconv", norm(f"{p}.norm1", x)).chunk(3, 1)
        x = x + project(f"{p}.attn.project_out", attend(*qkv, f"{p}.attn.temperature"))
        g, h = expand(f"{p}.ffn.project_in", f"{p}.ffn.dwconv", norm(f"{p}.norm2", x)).chunk(2, 1)
        return x + project(f"{p}.ffn.project_out", functional.gelu(g) * h)

    x, q, k, v = {}, {}, {}, {}
    for n, y in enumerate(weighted_gray(stack, BT601) / 255, 1):
        x[n] = block(f"encoder{n}.1", block(f"encoder{n}.0", project(f"project_in_{n}", tensor(y))))
        q[n], k[n], v[n] = expand(f"FM.qkv{n}", f"FM.qkv{n}_dwconv", x[n]).chunk(3, 1)
    for n in x:
        attended = attend(q[3 - n], k[n], v[n], f"FM.temperature{n}")
        x[n] = x[n] + project(f"FM.project_mid{n}", attended)
    z = cat(x[1], x[2])
    for n, g in enumerate(expand("FM.project_E", "FM.project_E_d", z).chunk(2, 1), 1):
        h = expand(f"FM.project_E{n}", f"FM.project_E{n}_d", x[n])
        z = z + project(f"FM.project_out{n}", functional.gelu(g) * h)
    z = project("project_out_0", block("decoder.1", block("decoder.0", z)))
    o = array(project("project_out_1", functional.leaky_relu(z, 0.01)).sigmoid())
    if stack.shape[3] == 1:
        return min_max(o)
    uv = (stack[..., [2, 0]] - weighted_gray(stack, BT601)) * [0.564, 0.713]
    fused = ((uv + 0.5) * abs(uv)).sum(axis=0) / (abs(uv).sum(axis=0) + 1e-4) - 0.5
    fused = uv[1] if task == "infrared" else fused
    return to_rgb(255 * (o - o.min()) / np.ptp(o), fused + 128, 1.403, (0.344, 0.714), 1.773)


def sdnet(stack, task):
    def branch(y, offsets):
        outputs = []
        for offset, side in zip(offsets, (5, 3, 3, 3), strict=True):
            x = cat(*outputs) if outputs else tensor(y / 127.5 - 1)
            x = conv(x, *tensorflow_layer(SDNET[task], offset, side, x.shape[1], 16))
            outputs.append(functional.leaky_relu(x, 0.2))
        return outputs

    a, b = stack[..., 0]
    if stack.shape[3] == 3:
        lumas = np.floor(stack * np.array([0.257, 0.504, 0.098]) + 0.5).sum(axis=3) + 16
        a, b = a if task == "infrared" else lumas[0], lumas[1]
    p, q = branch(a, (0, 3328, 21888, 58880)), branch(b, (1664, 12608, 40384, 86592))
    x = cat(*(each for both in zip(p, q, strict=True) for each in both))
    luma = min_max(array(conv(x, *tensorflow_layer(SDNET[task], 114304, 1, 128, 1)).tanh()))
    if stack.shape[3] == 1:
        return luma
    chromas = 128 + stack @ np.array([[-0.148, -0.291, 0.439], [0.439, -0.368, -0.071]]).T
    return back(luma, chromas[1] if task == "infrared" else chroma(chromas))


def mufusion(stack, task):
    state = state_of(MUFUSION[task])

    def step(n, *inputs):
        x = functional.pad(cat(*inputs), (1,) * 4, "reflect")
        x = functional.conv2d(x, state[f"conv{n}.1.weight"], state[f"conv{n}.1.bias"], 1 + (n == 3))
        return x.tanh() if n == 11 else x.relu()

    def network(x):
        e1 = step(1, x)
        e2 = step(2, e1)
        e3 = step(3, e1, e2)
        e4 = step(4, e3)
        e5 = step(5, e3, e4)
        d3 = step(33, e3, step(44, e4, step(55, e5, step(66, step(6, e3, e4, e5)))))
        up = functional.interpolate(d3, scale_factor=2, mode="bicubic")
        return step(11, e1, step(22, e2, up))

    height, width = stack.shape[1:3]
    extension = [(0, 0), (0, max(128 - height, 0)), (0, max(128 - width, 0)), (0, 0)]
    x = cat(*map(tensor, np.pad(weighted_gray(stack, BT601) / 255, extension, "reflect")))
    total, count = torch.zeros_like(x[:, :1]), torch.zeros_like(x[:, :1])
    tops, lefts = ([*range(0, side - 127, 124), side - 128] for side in x.shape[2:])
    for top in tops:
        for left in lefts:
            patch = np.s_[..., top : top + 128, left : left + 128]
            total[patch] += network(x[patch])
            count[patch] += 1
    o = array(total / count)[:height, :width]
    if stack.shape[3] == 1:
        return min_max(o)
    uv = stack @ np.array([[-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]]).T
    fused = uv[1] if task == "infrared" else chroma(uv)
    return to_rgb(255 * o, fused + 128, 1.402, (0.344136, 0.714136), 1.772)


FORMS = {form.__name__: form for form in (ffmef, meflut, mufusion, refusion, sdnet)}
