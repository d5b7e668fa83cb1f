"""Two tasks through Hugging Face's Trainer and LoRA. The second is cut short, and resumed."""

import tempfile

import torch
from peft import LoraConfig, get_peft_model
from transformers import BertConfig, BertForSequenceClassification, Trainer, TrainingArguments

from everlearn.neo.huggingface import SubspaceCallback


def new_model():
    """So that nothing is downloaded. Yours would come from `from_pretrained`."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_attention_heads": 2}
    config = BertConfig(vocab_size=41, num_hidden_layers=1, num_labels=4, **sizes)
    config.initializer_range = 0.15
    lora = LoraConfig(task_type="SEQ_CLS", target_modules=["query", "value"])
    return get_peft_model(BertForSequenceClassification(config), lora)


def texts(task):
    """Each class has ten words of its own."""
    labels = 2 * task + torch.arange(320) % 2
    ids = 1 + 10 * labels[:, None] + torch.randint(10, (320, 8))
    return [{"input_ids": x, "labels": y} for x, y in zip(ids, labels, strict=True)]


def trainer(model, data, folder, callback):
    settings = {"learning_rate": 5e-3, "num_train_epochs": 1, "save_steps": 20}
    quiet = {"report_to": "none", "disable_tqdm": True, "dataloader_pin_memory": False}
    arguments = TrainingArguments(folder, **settings, **quiet)
    return Trainer(model, arguments, train_dataset=data, callbacks=[callback])


model, tasks = new_model(), [texts(0), texts(1)]
callback = SubspaceCallback()  # the one new line; every task's trainer gets it
with tempfile.TemporaryDirectory() as folder:
    for number, data in enumerate(tasks):
        trainer(model, data, f"{folder}/{number}", callback).train()

    # As after a crash: the checkpoint brings the protection back too.
    resumed, resumed_callback = new_model(), SubspaceCallback()
    trainer(resumed, tasks[1], folder, resumed_callback).train(f"{folder}/1/checkpoint-20")

print(resumed_callback.protection.summary())
