"""A dataset's steps by `datasets` and by datatrove. Neither counts novel n-grams or fragments, seeks excerpts, or audits."""
import hashlib
import os
import re
import tempfile
import time
import unicodedata

from serve import serve

split_sentences = re.compile(r"(?<=[.!?])\s+").split


def clean(text):
    return re.sub(r"[ \t]+", " ", unicodedata.normalize("NFC", text)).strip()


def measure(path, run):
    """Imports are left out. Processor time is that of this process and of its children."""
    read_clock = (lambda: sum(os.times()[:4])) if os.environ.get("SUNTO_BENCH_CLOCK") == "processor" else time.perf_counter
    with tempfile.TemporaryDirectory() as folder, open(path) as file:
        lines = file.readlines()
        start = read_clock()
        kept = run(folder, lines)
        return {"rates": [len(lines) / (read_clock() - start)], "kept": kept}


def by_datasets(path, processes):
    """It looks for no near duplicates."""
    import datasets
    from rouge_score.rouge_scorer import RougeScorer

    datasets.disable_progress_bars()
    scorer = RougeScorer(["rougeL"])

    def prepare(row):
        source, target = clean(row["source"]), clean(row["target"])
        copied = max(scorer.score(source, sentence)["rougeL"].precision for sentence in split_sentences(target))
        digest = hashlib.sha256(f"{source}\0{target}".encode()).hexdigest()
        return {"source": source, "target": target, "copied": copied, "digest": digest, "words": len(source.split()), "sentences": len(split_sentences(source))}

    def run(cache, _lines):
        rows = datasets.Dataset.from_json(path, cache_dir=cache).map(prepare, num_proc=processes)
        rows = rows.filter(lambda copied: copied < 0.95, input_columns="copied")
        rows = rows.select(sorted({digest: at for at, digest in enumerate(rows["digest"])}.values()))
        counts = [len(rows), sum(rows["words"]), len({word for text in rows["source"] for word in text.lower().split()})]
        for name, part in rows.train_test_split(0.2, seed=0).items():
            part.to_parquet(f"{cache}/{name}.parquet")
        return counts[0]

    return measure(path, run)


def by_datatrove(path, processes):
    """Its filter gets ROUGE in Rust, and its MinHash has Sunto's shingles and bands. It counts no vocabulary."""
    import pyarrow.dataset
    import spacy  # noqa: F401
    from datatrove.executor import LocalPipelineExecutor
    from datatrove.pipeline.dedup.minhash import MinhashConfig, MinhashDedupBuckets, MinhashDedupCluster, MinhashDedupFilter, MinhashDedupSignature
    from datatrove.pipeline.readers import JsonlReader
    from datatrove.pipeline.writers import JsonlWriter, ParquetWriter
    from datatrove.utils.typeshelper import Languages

    config = MinhashConfig(n_grams=3, num_buckets=16, hashes_per_bucket=4)

    def prepare(documents, _rank, _tasks):
        from rouge_score_rs.rouge_scorer import RougeScorer

        scorer = RougeScorer(["rougeL"])
        for document in documents:
            document.text, target = clean(document.text), clean(document.metadata["target"])
            document.metadata["target"] = target
            if max(scorer.score(document.text, sentence)["rougeL"].precision for sentence in split_sentences(target)) < 0.95:
                yield document

    def place(documents, _rank, _tasks):
        for document in documents:
            position = hashlib.sha256(document.id.encode()).digest()[0] / 256
            split = "test" if position < 0.1 else "validation" if position < 0.2 else "train"
            document.metadata.update(split=split, words=len(document.text.split()), sentences=len(split_sentences(document.text)))
            yield document

    def run(folder, lines):
        # Its tasks share out whole files.
        os.mkdir(f"{folder}/in")
        for task in range(processes):
            with open(f"{folder}/in/{task}.jsonl", "w") as file:
                file.writelines(lines[task::processes])
        sign = MinhashDedupSignature(f"{folder}/signatures", config=config, language=Languages.italian)
        write = ParquetWriter(f"{folder}/out", output_filename="${split}/${rank}.parquet")
        stages = [
            (processes, [JsonlReader(f"{folder}/in", text_key="source"), prepare, JsonlWriter(f"{folder}/kept", compression=None), sign]),
            (config.num_buckets, [MinhashDedupBuckets(f"{folder}/signatures", f"{folder}/buckets", config=config)]),
            (1, [MinhashDedupCluster(f"{folder}/buckets", f"{folder}/repeats", config=config)]),
            (processes, [JsonlReader(f"{folder}/kept"), MinhashDedupFilter(f"{folder}/repeats"), place, write]),
        ]
        for at, (tasks, pipeline) in enumerate(stages):
            LocalPipelineExecutor(pipeline, tasks=tasks, workers=min(tasks, processes), logging_dir=f"{folder}/logs/{at}", start_method="fork").run()
        return pyarrow.dataset.dataset(f"{folder}/out").count_rows()

    return measure(path, run)


serve(globals())
