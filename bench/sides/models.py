"""transformers on PyTorch with SDPA, fused AdamW and batches grouped by length; and CTranslate2."""
import os
import tempfile

import torch
import transformers as hf
from products import use_fastest_products
from serve import rate, serve

hf.logging.set_verbosity_error()
hf.logging.disable_progress_bar()


def pad(rows, value):
    return torch.nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=value)


def load(kind, folder, dropout=None):
    """A rate of dropout replaces all the model's own, as Sunto's setting does."""
    config = hf.AutoConfig.from_pretrained(folder)
    for name in ["dropout_rate", "dropout", "attention_dropout", "activation_dropout"]:
        if dropout is not None and hasattr(config, name):
            setattr(config, name, dropout)
    try:
        model = kind.from_pretrained(folder, config=config, dtype=torch.float32, attn_implementation="sdpa")
    except ValueError:
        model = kind.from_pretrained(folder, config=config, dtype=torch.float32)
    return use_fastest_products(model)


def time_steps(parameters, batches, compute_loss, args):
    """The first step warms up."""
    optimizer = torch.optim.AdamW(parameters, args["learningRate"], weight_decay=0, fused=True)
    schedule = hf.get_linear_schedule_with_warmup(optimizer, 0, len(batches))

    def step(batch):
        with torch.autocast("cpu", torch.bfloat16, enabled=args.get("precision") == "bf16"):
            loss = compute_loss(batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(parameters, args["clipNorm"])
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()

    return {"rates": [rate(len(batch), lambda: step(batch)) for batch in batches][1:]}


def group(items, size, length):
    items = sorted(items, key=length, reverse=True)
    return [items[at : at + size] for at in range(0, len(items), size)]


def train(folder, examples, args, compiled=False, **_):
    model = load(hf.AutoModelForSeq2SeqLM, folder, args["dropout"]).train()
    if compiled:
        model.compile()

    def compute_loss(batch):
        ids = pad([each["source"] for each in batch], -1)
        return model(ids.clamp(min=0), attention_mask=(ids >= 0).long(), labels=pad([each["target"] for each in batch], -100), use_cache=False).loss

    batches = group(examples, args["batchSize"], lambda each: (len(each["source"]), len(each["target"])))
    return time_steps(list(model.parameters()), batches, compute_loss, args)


def extract(folder, tokenized, args):
    """BERT and the pointer with its glimpse, on a whole batch at once."""
    bert, hidden = load(hf.AutoModel, folder).train(), args["hidden"]
    width, linear = bert.config.hidden_size, lambda *sizes: torch.nn.Linear(*sizes, bias=False)
    lstm = torch.nn.LSTM(width, hidden, batch_first=True)
    glimpse, score = (torch.nn.ModuleList([linear(width, hidden), linear(hidden, hidden), linear(hidden, 1)]) for _ in range(2))

    def compute_loss(batch):
        ids = pad([each["tokens"] for each in batch], -1)
        segments = pad([[at % 2 for at, length in enumerate(each["lengths"]) for _ in range(length)] for each in batch], 0)
        lengths, oracle = pad([each["lengths"] for each in batch], 0), pad([each["oracle"] for each in batch], -100)
        states = bert(ids.clamp(min=0), attention_mask=(ids >= 0).long(), token_type_ids=segments).last_hidden_state
        pick = lambda x, rows: x.gather(1, rows[..., None].expand(-1, -1, width))
        sentences = pick(states, (lengths.cumsum(1) - lengths).clamp(max=ids.shape[1] - 1))
        queries, _ = lstm(torch.nn.functional.pad(pick(sentences, oracle.clamp(min=0))[:, :-1], (0, 0, 1, 0)))
        attend = lambda layers, asked: layers[2](torch.tanh(layers[0](sentences)[:, None] + layers[1](asked)[:, :, None]))[..., 0].masked_fill(lengths[:, None] == 0, -1e9)
        logits = attend(score, attend(glimpse, queries).softmax(-1) @ glimpse[0](sentences))
        return torch.nn.functional.cross_entropy(logits.flatten(0, 1), oracle.flatten())

    parameters = list(torch.nn.ModuleList([bert, lstm, glimpse, score]).parameters())
    return time_steps(parameters, group(tokenized, args["batchSize"], lambda each: len(each["tokens"])), compute_loss, args)


def time_batches(folder, texts, options, repeats, write):
    tokenizer, results = hf.AutoTokenizer.from_pretrained(folder), [None] * len(texts)

    def run(count):
        ids = tokenizer([options["prefix"] + text for text in texts[:count]], truncation=True, max_length=512)["input_ids"]
        for batch in group(range(count), options["batchSize"], lambda at: len(ids[at])):
            for at, tokens in zip(batch, write(tokenizer, [ids[at] for at in batch])):
                results[at] = tokenizer.decode(tokens, skip_special_tokens=True)

    run(1)
    return {"rates": [rate(len(texts), lambda: run(len(texts))) for _ in range(repeats)], "texts": results}


def generate(folder, texts, options, repeats):
    model, search = load(hf.AutoModelForSeq2SeqLM, folder).eval(), options["generation"]
    settings = {"num_beams": search["beams"], "max_new_tokens": search["maxTokens"], "no_repeat_ngram_size": search["noRepeatNgram"], "early_stopping": True, "min_new_tokens": search["minTokens"]}

    @torch.inference_mode()
    def write(_, sources):
        ids = pad(sources, -1)
        return model.generate(ids.clamp(min=0), attention_mask=(ids >= 0).long(), **settings)

    return time_batches(folder, texts, options, repeats, write)


def ctranslate(folder, texts, options, repeats):
    import ctranslate2

    with tempfile.TemporaryDirectory() as converted:
        ctranslate2.converters.TransformersConverter(folder).convert(converted, force=True)
        model = ctranslate2.Translator(converted, compute_type="float32", intra_threads=int(os.environ["OMP_NUM_THREADS"]))
    search = options["generation"]
    settings = {"beam_size": search["beams"], "max_decoding_length": search["maxTokens"], "no_repeat_ngram_size": search["noRepeatNgram"]}

    def write(tokenizer, sources):
        results = model.translate_batch([tokenizer.convert_ids_to_tokens(ids) for ids in sources], **settings)
        return [tokenizer.convert_tokens_to_ids(result.hypotheses[0]) for result in results]

    return time_batches(folder, texts, options, repeats, write)


def multiply(size, library="MKL"):
    a = torch.rand(size, size)
    blocked = a.to_mkldnn()
    work = {"MKL": lambda: a @ a, "oneDNN": lambda: torch.nn.functional.linear(blocked, blocked)}[library]
    return {"rates": [rate(2 * size**3 / 1e9, work) for _ in range(12)][2:]}


def download(name):
    from huggingface_hub import snapshot_download

    return {"folder": snapshot_download(name, allow_patterns=["*config.json", "tokenizer.json", "spiece.model", "vocab.txt", "model.safetensors"])}


serve(globals())
