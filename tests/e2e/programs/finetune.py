"""Trains a tiny model with Transformers' Trainer. Nothing here asks it to report its progress."""

import torch
import transformers


def main() -> None:
    config = transformers.GPT2Config(vocab_size=16, n_positions=8, n_embd=8, n_layer=1, n_head=1)
    tokens = list(range(8))
    torch.set_num_threads(1)
    transformers.Trainer(
        model=transformers.GPT2LMHeadModel(config),
        args=transformers.TrainingArguments("/tmp/model", max_steps=20, save_strategy="no", use_cpu=True),
        train_dataset=[{"input_ids": tokens, "labels": tokens}] * 8,
    ).train()


if __name__ == "__main__":
    main()
