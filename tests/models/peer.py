"""transformers as the peer. Reads a list of [task, arguments] and prints the list of their results."""

import json
import shutil
import sys

import torch
import transformers as hf

hf.logging.set_verbosity_error()
hf.logging.disable_progress_bar()
# Threads that spin while they wait make a busy machine many times slower.
torch.set_num_threads(1)


def load(folder):
    model, report = hf.AutoModelForSeq2SeqLM.from_pretrained(folder, dtype=torch.float32, output_loading_info=True)
    assert not report["missing_keys"] and not report["unexpected_keys"], report
    return model.eval()


def pad(rows, value):
    return torch.nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=value)


def collate(examples):
    sources = [example["source"] for example in examples]
    labels = pad([example["target"] for example in examples], -100)
    return dict(input_ids=pad(sources, 0), attention_mask=pad(sources, -1) >= 0, labels=labels)


def make(folder, tokenizer, family, config, untied=False, dtype="float32", shard="1GB"):
    torch.manual_seed(0)
    sizes = dict(d_model=32, d_kv=8, d_ff=48, num_heads=3, num_layers=3, num_decoder_layers=2)
    vocabulary = len(hf.AutoTokenizer.from_pretrained(tokenizer)) + 3
    settings = hf.AutoConfig.for_model(family, vocab_size=vocabulary, decoder_start_token_id=0, **sizes, **config)
    model = hf.AutoModelForSeq2SeqLM.from_config(settings)
    with torch.no_grad():
        # Untouched, the norms are all 1 and the position biases too small for a fault in either to show.
        for name, weight in model.named_parameters():
            if "layer_norm" in name or "attention_bias" in name:
                weight += torch.randn_like(weight) * (0.2 if "layer_norm" in name else 1)
        model.shared.weight *= 0.3
        if untied:
            model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.shared.weight) * 0.3)
        # So that the end token competes.
        model.lm_head.weight[1] *= 2
    model.to(getattr(torch, dtype)).save_pretrained(folder, max_shard_size=shard)
    for name in ["tokenizer.json", "tokenizer_config.json"]:
        shutil.copy(f"{tokenizer}/{name}", folder)


def tokenize(folder, texts, limit=None):
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    ids = tokenizer(texts, truncation=limit is not None, max_length=limit).input_ids
    return dict(ids=ids, texts=tokenizer.batch_decode(ids, skip_special_tokens=True))


@torch.no_grad()
def logits(folder, examples, path):
    batch = collate(examples)
    load(folder)(**batch).logits[batch["labels"] >= 0].numpy().tofile(path)


def generate(folder, texts, settings, prefix=""):
    model, tokenizer = load(folder), hf.AutoTokenizer.from_pretrained(folder)
    batch = tokenizer([prefix + text for text in texts], truncation=True, padding=True, return_tensors="pt")
    rows = model.generate(**batch, **settings)[:, 1:].tolist()
    end = tokenizer.eos_token_id
    rows = [row[: row.index(end) + 1] if end in row else row for row in rows]
    return [dict(text=tokenizer.decode(row, skip_special_tokens=True), tokens=len(row)) for row in rows]


def train(folder, steps, recipe):
    """Trainer's loop with dropout off. `steps` holds each step's batches."""
    model = load(folder)
    decayed = hf.Trainer.get_decay_parameter_names(None, model)
    groups = [dict(params=[w], weight_decay=recipe["weightDecay"] * (n in decayed)) for n, w in model.named_parameters()]
    optimizer = torch.optim.AdamW(groups, lr=recipe["learningRate"])
    schedule = hf.get_linear_schedule_with_warmup(optimizer, recipe["warmupSteps"], len(steps))
    losses = []
    for batches in steps:
        tokens = sum(len(example["target"]) for batch in batches for example in batch)
        losses.append(0)
        for batch in map(collate, batches):
            loss = model(**batch).loss * (batch["labels"] >= 0).sum() / tokens
            loss.backward()
            losses[-1] += loss.item()
        torch.nn.utils.clip_grad_norm_(model.parameters(), recipe["clipNorm"])
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
    return losses


def resave(folder, to):
    """Saving is stricter than loading about the generation config."""
    load(folder).save_pretrained(to)


def download(model):
    from huggingface_hub import snapshot_download

    return snapshot_download(model, allow_patterns=["*.json", "*.safetensors", "*.model"])


print(json.dumps([globals()[task](**arguments) for task, arguments in json.load(sys.stdin)]))
