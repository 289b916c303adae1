"""Each learned baseline in its plain form: eager float32 on the whole image, layer by layer.

Nothing is folded, merged or tiled, and nothing is shared with the methods but the location of
their weights. The tests take these as a second opinion, and the benchmark as its yardstick.
Each maps a K×H×W×C uint8 stack to H×W×C uint8.
"""

from functools import cache, partial

import cv2
import numpy as np
import safetensors.torch
import torch
from PIL import Image
from torch.nn import functional

from fusekit_learned.deepfuse import RELEASE as DEEPFUSE
from fusekit_learned.ifcnn import MAX_RELEASE, MEAN_RELEASE
from fusekit_learned.mefnet import RELEASE as MEFNET
from fusekit_learned.pmgi import RELEASES as PMGI
from fusekit_learned.sesf import RELEASES as SESF
from fusekit_learned.u2fusion import RELEASE as U2FUSION
from fusekit_learned.weights import shipped

STUDIO = np.array([[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]])


@cache
def state_of(release):
    scalar = np.float64(0).__reduce__()[0], "numpy.core.multiarray.scalar"
    with torch.serialization.safe_globals([scalar, np.dtype, np.dtypes.Float64DType]):
        saved = torch.load(release.fetch(), map_location="cpu", weights_only=True)
    return saved.get("state_dict", saved)


@cache
def shipped_state(method):
    return {k: v.contiguous() for k, v in safetensors.torch.load_file(shipped(method)).items()}


@cache
def tensorflow_layer(release, offset, side, inputs, outputs):
    """`offset` is that of the bias, in bytes. The kernel follows it."""
    values = np.fromfile(release.fetch(), "<f4", (side**2 * inputs + 1) * outputs, offset=offset)
    kernel = values[outputs:].reshape(side, side, inputs, outputs).transpose(3, 2, 0, 1)
    return torch.tensor(kernel.copy()), torch.tensor(values[:outputs])


@cache
def deepfuse_kernels():
    with np.load(DEEPFUSE.fetch()) as archive:
        return [torch.tensor(archive[f"arr_{index}"]).flip(2, 3) for index in range(6)]


def tensor(image):
    planes = np.ascontiguousarray(np.atleast_3d(image).transpose(2, 0, 1), np.float32)
    return torch.from_numpy(planes)[None]


def array(planes):
    return planes[0].permute(1, 2, 0).numpy()


def conv(x, kernel, bias=None, mode=None, dilation=1):
    pad = kernel.shape[-1] // 2 * dilation
    if mode:
        return functional.conv2d(functional.pad(x, (pad,) * 4, mode), kernel, bias)
    return functional.conv2d(x, kernel, bias, padding=pad, dilation=dilation)


def layer(x, state, name):
    return conv(x, state[f"{name}.weight"], state[f"{name}.bias"])


def batch_norm(x, state, name):
    terms = ("running_mean", "running_var", "weight", "bias")
    return functional.batch_norm(x, *(state[f"{name}.{term}"] for term in terms))


def cat(*features):
    return torch.cat(features, dim=1)


def rounded(x):
    return np.floor(np.clip(x, 0, 255) + 0.5).astype(np.uint8)


def truncated(x):
    return np.clip(x, 0, 255).astype(np.uint8)


def min_max(x):
    x = x.astype(float)
    return rounded(255 * (x - x.min()) / (x.max() - x.min()))


def rgb(stack):
    return np.broadcast_to(stack, (*stack.shape[:-1], 3))


def weighted_gray(stack, weights):
    return stack.astype(float) if stack.shape[-1] == 1 else (stack @ np.array(weights))[..., None]


def studio(stack):
    return np.floor(rgb(stack) @ STUDIO.T / 255 + (16, 128, 128) + 0.5)


def chroma(channels):
    weights = np.abs(channels - 128.0)
    total = weights.sum(axis=0)
    return np.where(total > 0, (channels * weights).sum(axis=0) / np.maximum(total, 1e-30), 128)


def to_rgb(luma, chromas, red, green, blue):
    return rounded(luma + (chromas - 128) @ np.array([[0, -green[0], blue], [red, -green[1], 0]]))


def back(luma, chromas):
    return to_rgb(1.164 * (luma - 16.0), chromas, 1.596, (0.392, 0.813), 2.017)


def box(radius, shape):
    sums = partial(cv2.boxFilter, ddepth=-1, ksize=(2 * radius + 1,) * 2, borderType=0)
    inside = sums(np.ones(shape[:2]))[..., None]
    return lambda x: np.atleast_3d(sums(x)) / inside


def guided(guide, decision, radius):
    mean = box(radius, guide.shape)
    guide_mean, decision_mean = mean(guide), mean(decision)
    covariance = mean(guide * decision) - guide_mean * decision_mean
    slopes = covariance / (mean(guide**2) - guide_mean**2 + 0.1)
    offset = decision_mean - (slopes * guide_mean).sum(axis=2, keepdims=True)
    return (mean(slopes) * guide).sum(axis=2, keepdims=True) + mean(offset)


def without_small(mask, connectivity):
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask, connectivity=connectivity)
    return mask * (stats[:, cv2.CC_STAT_AREA] >= 0.01 * mask.size)[labels]


def ifcnn(stack, state, rule, mean=0.0, deviation=1.0):
    def block(x, name):
        x = conv(x, state[f"{name}.conv.weight"], mode="replicate")
        return batch_norm(x, state, f"{name}.bn").relu()

    inputs = [tensor((source / np.float32(255) - mean) / deviation) for source in rgb(stack)]
    features = [block(conv(x, state["conv1.weight"], mode="replicate"), "conv2") for x in inputs]
    fused = features[0]
    for others in features[1:]:
        fused = torch.maximum(fused, others) if rule == "max" else fused + others
    fused = fused / len(features) if rule == "mean" else fused
    fused = truncated(
        255 * (array(layer(block(fused, "conv3"), state, "conv4")) * deviation + mean)
    )
    return fused if stack.shape[3] == 3 else cv2.cvtColor(fused, cv2.COLOR_RGB2GRAY)[..., None]


def ifcnn_max(stack):
    mean, deviation = np.float32([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
    return ifcnn(stack, state_of(MAX_RELEASE), "max", mean, deviation)


def ifcnn_mean(stack, enhance=True):
    is_gray = stack.shape[3] == 1
    if not is_gray:
        stack = np.stack([Image.fromarray(source).convert("YCbCr") for source in stack])
    luma = ifcnn(stack[..., :1], state_of(MEAN_RELEASE), "mean")
    if enhance:
        luma = truncated(16 + 219 * luma.astype(int) // 255)
        luma = cv2.createCLAHE(2, (8, 8)).apply(luma)[..., None]
    if is_gray:
        return luma
    return to_rgb(luma, np.floor(chroma(stack[..., 1:])), 1.403, (0.344, 0.714), 1.773)


def sesf(stack):
    state = state_of(SESF[2020])

    def block(x, name, attention):
        x = batch_norm(layer(x, state, f"{name}.0").relu(), state, f"{name}.2")
        hidden = (state[f"{attention}.fc.0.weight"] @ x.mean(dim=(0, 2, 3))).relu()
        return x * (state[f"{attention}.fc.2.weight"] @ hidden).sigmoid().view(-1, 1, 1)

    def activity(gray):
        x = block(tensor((gray - 0.4500517361627943) / 0.26465333914691797), "features", "se_f")
        for n in (1, 2, 3):
            x = cat(x, block(x, f"conv_encode_{n}", f"se_{n}"))
        left, up = functional.pad(x, (1, -1)), functional.pad(x, (0, 0, 1, -1))
        steps = ((x - left) ** 2 + (x - up) ** 2).sum(dim=1)[0].numpy()
        return cv2.sepFilter2D(steps, -1, np.ones(11), np.ones(11), borderType=0)

    first, second = map(activity, weighted_gray(stack, [0.2125, 0.7154, 0.0721]) / 255)
    disc = (np.hypot(*np.ogrid[-5:6, -5:6]) <= 5).astype(np.uint8)
    mask = cv2.morphologyEx((first > second).astype(np.uint8), cv2.MORPH_OPEN, disc)
    mask = cv2.morphologyEx(without_small(mask, 4), cv2.MORPH_CLOSE, disc)
    decision = 1.0 - without_small(1 - mask, 4)[..., None]
    weight = guided(decision * stack[0] + (1 - decision) * stack[1], decision, 4)
    return truncated(weight * stack[0] + (1 - weight) * stack[1])


def mefnet(stack):
    state, size = state_of(MEFNET), stack.shape[1:3]
    low = [128 * side // min(size) for side in size]
    small = [Image.fromarray(s).resize(low[::-1], Image.Resampling.BILINEAR) for s in rgb(stack)]
    to_yuv = [[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]]
    guide, yuv = (
        torch.cat([tensor(np.float32(image) / 255 @ np.float32(to_yuv).T) for image in images])
        for images in (small, rgb(stack))
    )
    x = guide = guide[:, :1]
    for n, dilation in enumerate((1, 2, 4, 8, 16, 1)):
        x, norm = conv(x, state[f"lr.{3 * n}.weight"], dilation=dilation), f"lr.{3 * n + 1}"
        affine = {term: state[f"{norm}.in_norm.{term}"] for term in ("weight", "bias")}
        x = state[f"{norm}.w_0"] * x + state[f"{norm}.w_1"] * functional.instance_norm(x, **affine)
        x = functional.leaky_relu(x, 0.2)
    x = layer(x, state, "lr.18")

    mean = partial(
        functional.avg_pool2d, kernel_size=3, stride=1, padding=1, count_include_pad=False
    )
    a = (mean(guide * x) - mean(guide) * mean(x)) / (mean(guide**2) - mean(guide) ** 2 + 1e-4)
    b = mean(x) - a * mean(guide)
    a, b = (functional.interpolate(term, size, mode="bilinear") for term in (a, b))
    weights = cat(a * yuv[:, :1] + b, yuv[:, 1:]).abs() + 1e-8
    fused = 255 * array((weights * yuv).sum(dim=0, keepdim=True) / weights.sum(dim=0))
    fused = to_rgb(fused[..., :1], fused[..., 1:] + 128, 1.402, (0.344136, 0.714136), 1.772)
    return fused[..., : stack.shape[3]]


def u2fusion(stack):
    def step(x, offset, outputs):
        weights = tensorflow_layer(U2FUSION, offset, 3, x.shape[1], outputs)
        x = conv(x, *weights, mode="reflect")
        return functional.leaky_relu(x, 0.2) if outputs > 1 else x.tanh() / 2 + 0.5

    x = step(cat(*map(tensor, weighted_gray(stack, [0.299, 0.587, 0.114]) / 255)), 0, 44)
    for offset in (3344, 73216, 212784, 422048, 701008):
        x = cat(step(x, offset, 44), x)
    for offset, outputs in {1049664: 128, 2266688: 64, 2561856: 32, 2635712: 1}.items():
        x = step(x, offset, outputs)
    luma = rounded(255 * array(x / x.max()))
    return luma if stack.shape[3] == 1 else back(luma, chroma(studio(stack)[..., 1:]))


def pmgi(stack, task):
    def step(offset, side, *inputs):
        x = cat(*inputs)
        x = conv(x, *tensorflow_layer(PMGI[task], offset, side, x.shape[1], 16))
        return functional.leaky_relu(functional.instance_norm(x), 0.2)

    lumas, is_gray = stack, stack.shape[3] == 1
    if not is_gray:
        terms = np.floor(stack * np.array([0.257, 0.564, 0.098]) + 0.5)
        lumas = np.minimum(terms.sum(axis=3) + 16, 255)
    u, v = map(tensor, lumas / 127.5 - 1)
    p1, q1 = step(256, 5, u, u, v), step(5376, 5, v, v, u)
    p2, q2 = step(10496, 3, p1), step(24768, 3, q1)
    p3 = step(34304, 3, p1, p2, step(20032, 1, p2, q2))
    q3 = step(67008, 3, q1, q2, step(22400, 1, p2, q2))
    p4 = step(94976, 3, p1, p2, p3, step(62272, 1, p3, q3))
    q4 = step(132160, 3, q1, q2, q3, step(64640, 1, p3, q3))
    x = conv(cat(p1, q1, p2, q2, p3, q3, p4, q4), *tensorflow_layer(PMGI[task], 169088, 1, 128, 1))
    luma = min_max(array(x.tanh()))
    if is_gray:
        return luma
    chromas = 128 + stack @ np.array([[-0.148, -0.291, 0.439], [0.439, -0.368, -0.071]]).T
    return back(luma, chroma(chromas))


def deepfuse(stack):
    def steps(x, kernels):
        for kernel in kernels:
            x = functional.leaky_relu(conv(x, kernel), 0.01)
        return x

    ycbcr, kernels = studio(stack), deepfuse_kernels()
    first, second = (steps(tensor(source[..., 0]), kernels[:2]) for source in ycbcr)
    levels = min_max(array(steps(first + second, kernels[2:])))
    shares = np.bincount(levels.ravel()).cumsum() / levels.size
    low, high = np.argmax(shares > 0.01), np.argmax(shares >= 0.99)
    stretched = ((levels / 255 - low / 255) / (high / 255 - low / 255)).clip(0, 1)
    luma = 1.164384 * (rounded(16 + 219 * stretched) - 16.0)
    if stack.shape[3] == 1:
        return rounded(luma)
    chromas = rounded(chroma(ycbcr[..., 1:])).astype(float)
    return to_rgb(luma, chromas, 1.596027, (0.391762, 0.812968), 2.017232)


def cnn(stack):
    state = shipped_state("cnn")

    def branch(gray):
        x = layer(layer(tensor(gray), state, "branch.0").relu(), state, "branch.1").relu()
        return layer(functional.max_pool2d(x, 2, ceil_mode=True), state, "branch.3").relu()

    grays = weighted_gray(stack, [0.298936, 0.587043, 0.114021]) / 255
    scores = functional.conv2d(cat(*map(branch, grays)), state["judge.weight"]).sigmoid()
    votes = np.pad(array(scores)[..., 0] - 0.5, (0, 7))
    votes = cv2.boxFilter(votes, -1, (8, 8), anchor=(7, 7), borderType=0)
    mask = (votes > 0).repeat(2, axis=0).repeat(2, axis=1)[: stack.shape[1], : stack.shape[2]]
    decision = 1.0 - without_small(1 - without_small(mask.astype(np.uint8), 8), 8)[..., None]
    weight = guided(decision * grays[0] + (1 - decision) * grays[1], decision, 8)
    return rounded(weight * stack[0] + (1 - weight) * stack[1])


def mmfnet(stack):
    state = shipped_state("mmfnet")

    def network(x, part):
        x, n = layer(x, state, f"{part}.0"), 1
        while f"{part}.{n}.first.weight" in state:
            change = layer(layer(x, state, f"{part}.{n}.first").relu(), state, f"{part}.{n}.second")
            x, n = x + change if n <= 4 else x + 0.1 * change, n + 1
        return layer(layer(x, state, f"{part}.{n}"), state, f"{part}.{n + 1}")

    a, b = (tensor(source) / 255 for source in rgb(stack))
    g = network(cat(a, b), "guidance")
    fused = array(g * a + (1 - g) * b + (1 - (2 * g - 1).abs()) * network(cat(a, b, g), "boundary"))
    return rounded(
        255 * (fused if stack.shape[3] == 3 else weighted_gray(fused, [0.299, 0.587, 0.114]))
    )


FORMS = {
    form.__name__: form
    for form in (cnn, deepfuse, ifcnn_max, ifcnn_mean, mefnet, mmfnet, pmgi, sesf, u2fusion)
}
