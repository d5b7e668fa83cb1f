"""Two tasks through Lightning. The second is cut short, and resumed."""

import tempfile

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from sklearn.datasets import load_digits
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from everlearn.neo.lightning import SubspaceCallback


class Digits(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.network = nn.Sequential(nn.Linear(64, 100), nn.ReLU(), nn.Linear(100, 2))

    def training_step(self, batch):
        return nn.functional.cross_entropy(self.network(batch[0]), batch[1])

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters(), 0.003)


def trainer(*callbacks):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    return lightning.Trainer(max_epochs=4, devices=1, callbacks=list(callbacks), **quiet)


torch.manual_seed(0)
pixels, digits = map(torch.tensor, load_digits(return_X_y=True))
pairs = [digits // 2 == pair for pair in range(2)]
tasks = [DataLoader(TensorDataset(pixels[p].float() / 16, digits[p] % 2), 32) for p in pairs]

model = Digits()
callback = SubspaceCallback()  # the one new line; every task's trainer gets it
with tempfile.TemporaryDirectory() as folder:
    for number, data in enumerate(tasks):
        saving = ModelCheckpoint(f"{folder}/{number}", "{epoch}", save_top_k=-1)
        trainer(callback, saving).fit(model, data)

    # As after a crash: the checkpoint brings the protection back too.
    resumed, resumed_callback = Digits(), SubspaceCallback()
    going_on = trainer(resumed_callback, ModelCheckpoint(f"{folder}/1", "{epoch}", save_top_k=-1))
    going_on.fit(resumed, tasks[1], ckpt_path=f"{folder}/1/epoch=1.ckpt")

print(resumed_callback.protection.summary())
