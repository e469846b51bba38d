"""transformers and PEFT on PyTorch, in float32, with SDPA and fused AdamW."""
import peft
import torch
import transformers as hf
from products import use_fastest_products
from serve import rate, serve

hf.logging.set_verbosity_error()
hf.logging.disable_progress_bar()


def pad(rows, value, side="right"):
    return torch.nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], True, value, side)


def load(folder):
    return use_fastest_products(hf.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32, attn_implementation="sdpa"))


def train(folder, steps, args, **_):
    """An example at a time, which spares a processor the padding, and with logits for the summary alone. The first step warms up."""
    rank = args["lora"]["rank"]
    model = peft.get_peft_model(load(folder), peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear")).train()
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(trained, args["learningRate"], weight_decay=0, fused=True)
    losses = []

    def step(batch):
        tokens = sum(len(each["target"]) for each in batch)
        losses.append(0)
        for each in batch:
            logits = model(torch.tensor([each["source"] + each["target"][:-1]]), logits_to_keep=len(each["target"]), use_cache=False).logits
            loss = torch.nn.functional.cross_entropy(logits[0], torch.tensor(each["target"]), reduction="sum") / tokens
            loss.backward()
            losses[-1] += loss.item()
        torch.nn.utils.clip_grad_norm_(trained, args["clipNorm"])
        optimizer.step()
        optimizer.zero_grad()

    step(steps[0])
    rates = [rate(len(batch), lambda: step(batch)) for batch in steps[1:]]
    return {"rates": rates, "losses": losses}


def generate(folder, prompts, options, **_):
    model, words, texts = load(folder).eval(), hf.AutoTokenizer.from_pretrained(folder), []

    def write(rows, tokens):
        ids = pad(rows, words.pad_token_id, "left")
        written = model.generate(ids, attention_mask=(pad(rows, -1, "left") >= 0).long(), do_sample=False, max_new_tokens=tokens)
        texts[:] = [text.strip() for text in words.batch_decode(written[:, ids.shape[1] :], skip_special_tokens=True)]

    write([prompts[0][:30]], 8)
    rates = [rate(len(prompts), lambda: write(prompts, options["generation"]["maxTokens"]))]
    return {"rates": rates, "texts": texts}


serve(globals())
