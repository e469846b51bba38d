"""ROUGE by rouge-score and its two ports to Rust, and the dataset's steps by `datasets`."""
import hashlib
import re
import tempfile
import unicodedata

from serve import rate, serve

METRICS = ["rouge1", "rouge2", "rougeL", "rougeLsum"]


def rouge(library, pairs, stem, repeats):
    if library == "rouge-rust":
        import fast_rouge

        run = lambda: [score["rouge1"].fmeasure for score in fast_rouge.score_batch([pair[1] for pair in pairs], [pair[0] for pair in pairs])]
    else:
        scorer = __import__(library.replace("-", "_"), fromlist=["rouge_scorer"]).rouge_scorer.RougeScorer(METRICS, use_stemmer=stem)
        run = lambda: [scorer.score(reference, prediction)["rouge1"].fmeasure for prediction, reference in pairs]
    scores = []
    return {"rates": [rate(len(pairs), lambda: scores.append(run())) for _ in range(repeats)], "first": sum(scores[0][:1000])}


def build(path, processes):
    """It looks for no near duplicates, and counts no novel n-grams or fragments, all of which Sunto's side does."""
    import datasets
    from rouge_score.rouge_scorer import RougeScorer

    datasets.disable_progress_bars()
    scorer, split = RougeScorer(["rougeL"]), lambda text: re.split(r"(?<=[.!?])\s+", text)

    def prepare(row):
        source, target = (re.sub(r"[ \t]+", " ", unicodedata.normalize("NFC", row[name])).strip() for name in ("source", "target"))
        copied = max(scorer.score(source, sentence)["rougeL"].precision for sentence in split(target))
        digest = hashlib.sha256(f"{source}\0{target}".encode()).hexdigest()
        return {"source": source, "target": target, "copied": copied, "digest": digest, "words": len(source.split()), "sentences": len(split(source))}

    def run(cache):
        rows = datasets.Dataset.from_json(path, cache_dir=cache).map(prepare, num_proc=processes)
        rows = rows.filter(lambda copied: copied < 0.95, input_columns="copied")
        rows = rows.select(sorted({digest: at for at, digest in enumerate(rows["digest"])}.values()))
        counts.append([len(rows), sum(rows["words"]), len({word for text in rows["source"] for word in text.lower().split()})])
        for name, part in rows.train_test_split(0.2, seed=0).items():
            part.to_parquet(f"{cache}/{name}.parquet")

    with tempfile.TemporaryDirectory() as cache, open(path) as file:
        counts = []
        return {"rates": [rate(sum(1 for _ in file), lambda: run(cache))], "kept": counts[0][0]}


serve(globals())
