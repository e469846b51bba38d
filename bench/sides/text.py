"""ROUGE by rouge-score and its two ports to Rust."""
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


serve(globals())
