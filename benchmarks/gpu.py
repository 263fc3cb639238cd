"""Times on a CUDA GPU, with plain float32 PyTorch on the same GPU beside them: python benchmarks/gpu.py."""

import numpy as np
import timm
import torch
from timing import against

import uqcore
from uqcore.fewshot.cohort import Pool
from uqcore.fewshot.evaluation import play
from uqcore.training.fitting import fit, new_network

STEPS = 50
rng, skin = np.random.default_rng(0), uqcore.load("skin")
pixels, labels = rng.integers(256, size=(1000, 3, 224, 224), dtype=np.uint8), np.arange(1000) % 7
densenet = timm.create_model("densenet121").cuda().eval()


@torch.inference_mode()
def plain_prediction(count: int) -> None:
    for first in range(0, count, 64):
        densenet(torch.tensor(pixels[first : min(first + 64, count)], device="cuda") / 255).cpu()


def training(batch: int) -> None:
    recipe = skin.card.recipe.model_copy(update={"steps": STEPS, "batch": batch})
    networks = iter([new_network(recipe, 7) for _ in range(3)])
    plain = timm.create_model(recipe.encoder, num_classes=7).cuda()
    optimiser, images = torch.optim.AdamW(plain.parameters()), torch.randn(batch, 3, recipe.size, recipe.size)

    def loop() -> None:
        for _ in range(STEPS):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(plain(images.cuda()), torch.tensor(labels[:batch]).cuda()).backward()
            optimiser.step()
        torch.cuda.synchronize()

    against(
        f"training on {STEPS * batch:,} pictures, {batch} a step",
        lambda: fit(recipe, {"pixels": pixels}, labels, 7, network=next(networks)),
        2,
        plain=loop,
    )


print(torch.cuda.get_device_name())
for count in (1, 1000):
    against(
        f"skin, {count} decoded pictures",
        lambda count=count: skin.predictor.network.predict({"pixels": pixels[:count]}),
        DenseNet121=lambda count=count: plain_prediction(count),
    )
for batch in (48, 512):
    training(batch)
pool = Pool({"embedding": torch.randn(1000, 2112)}, labels, np.arange(1000), tuple("abcdefg"), skin.card.recipe)
against("10,000 episodes, 5 ways and 5 shots", lambda: play(pool, 5, 5, 10_000, ["bayesian"]), 2)
