"""transformers, tokenizers and sentencepiece as peers. Reads a list of [task, arguments] and prints their results."""

import json
import sys

# transformers then starts in a third of the time, and its tokenizers need none of it.
sys.modules["torch"] = None

import sentencepiece
import tokenizers
import transformers as hf
from tokenizers import decoders, normalizers, pre_tokenizers, processors

hf.logging.set_verbosity_error()


def write(path, value):
    with open(path, "w") as file:
        json.dump(value, file)


def train_pieces(path, corpus, **settings):
    with open(path, "wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(corpus), model_writer=file, vocab_size=900, num_threads=1, minloglevel=2, **settings
        )


def train_merges(folder, corpus):
    tokenizer = tokenizers.ByteLevelBPETokenizer()
    specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    tokenizer.train_from_iterator(corpus, vocab_size=900, special_tokens=specials, show_progress=False)
    tokenizer.save_model(folder)


def train_marian(folder, source, target, codes, **settings):
    train_pieces(f"{folder}/source.spm", source, **settings)
    train_pieces(f"{folder}/target.spm", target, **settings)
    number_marian(folder, codes)


def number_marian(folder, codes):
    """As in OPUS-MT, the ids are neither model's, and vocab.json lacks some of their pieces."""
    pieces = set()
    for name in ["source.spm", "target.spm"]:
        model = sentencepiece.SentencePieceProcessor(f"{folder}/{name}")
        pieces |= {model.id_to_piece(id) for id in range(3, len(model) - 5)}
    write(f"{folder}/vocab.json", {piece: id for id, piece in enumerate(["</s>", "<unk>", *codes, *sorted(pieces), "<pad>"])})


def train_it5(folder, corpus):
    tokenizer = tokenizers.Tokenizer(tokenizers.models.Unigram())
    spaces = normalizers.Replace(tokenizers.Regex(" {2,}"), " ")
    tokenizer.normalizer = normalizers.Sequence([normalizers.Nmt(), normalizers.NFKC(), spaces, normalizers.Lowercase()])
    digits = pre_tokenizers.Digits(individual_digits=True)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Metaspace(), digits, pre_tokenizers.Punctuation()])
    tokenizer.decoder = decoders.Metaspace()
    tokenizer.post_processor = processors.TemplateProcessing(single="$A </s>", special_tokens=[("</s>", 1)])
    specials = dict(special_tokens=["<pad>", "</s>", "<unk>"], unk_token="<unk>")
    tokenizer.train_from_iterator(corpus, tokenizers.trainers.UnigramTrainer(vocab_size=900, show_progress=False, **specials))
    tokenizer.save(f"{folder}/tokenizer.json")


def resave(folder, to, added=(), **settings):
    tokenizer = hf.AutoTokenizer.from_pretrained(folder, **settings)
    tokenizer.add_tokens(list(added))
    tokenizer.save_pretrained(to)


def tokenize(folder, texts, limit, **settings):
    tokenizer = hf.AutoTokenizer.from_pretrained(folder, **settings)
    whole, target = tokenizer(texts).input_ids, tokenizer(text_target=texts).input_ids
    cut = tokenizer(texts, truncation=True, max_length=limit).input_ids
    return dict(whole=whole, cut=cut, target=target, decoded=tokenizer.batch_decode(target, skip_special_tokens=True))


def run_file(folder, texts):
    tokenizer = tokenizers.Tokenizer.from_file(f"{folder}/tokenizer.json")
    ids = [tokenizer.encode(text).ids for text in texts]
    return dict(whole=ids, decoded=tokenizer.decode_batch(ids))


def run_pieces(path, texts):
    return sentencepiece.SentencePieceProcessor(path).encode(texts)


def download(model):
    from huggingface_hub import snapshot_download

    return snapshot_download(model, allow_patterns=["*.json", "*.model", "merges.txt"])


print(json.dumps([globals()[task](**arguments) for task, arguments in json.load(sys.stdin)]))
