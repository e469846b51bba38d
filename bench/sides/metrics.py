"""chrF by sacreBLEU, and entailment by transformers in batches of like length."""
from serve import rate, serve


def chrf(pairs, wordOrder, repeats):
    from sacrebleu.metrics import CHRF

    scores, (predictions, references) = [], zip(*pairs)
    run = lambda: scores.append(CHRF(word_order=wordOrder).corpus_score(predictions, [references]).score)
    return {"rates": [rate(len(pairs), run) for _ in range(repeats)], "first": scores[0]}


def download(name):
    from huggingface_hub import snapshot_download

    return {"folder": snapshot_download(name, allow_patterns=["*.json", "*.txt", "*.model", "model.safetensors"])}


def entail(folder, pairs, summaries, repeats):
    """Its batches are cut as Sunto's are: at most 1,024 tokens with their padding."""
    import torch
    import transformers as hf
    from products import use_fastest_products

    hf.logging.set_verbosity_error()
    hf.logging.disable_progress_bar()
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    model = use_fastest_products(hf.AutoModelForSequenceClassification.from_pretrained(folder, dtype=torch.float32))
    answers = [0] * len(pairs)

    @torch.inference_mode()
    def run():
        encoded, batches = [tokenizer(*pair) for pair in pairs], [[]]
        for at in sorted(range(len(pairs)), key=lambda at: len(encoded[at].input_ids)):
            if batches[-1] and (len(batches[-1]) + 1) * len(encoded[at].input_ids) > 1024:
                batches.append([])
            batches[-1].append(at)
        for batch in batches:
            logits = model(**tokenizer.pad([encoded[at] for at in batch], return_tensors="pt")).logits
            for at, share in zip(batch, logits.softmax(-1)[:, model.config.label2id["entailment"]].tolist()):
                answers[at] = share

    return {"rates": [rate(summaries, run) for _ in range(repeats)], "answers": answers}


serve(globals())
