"""Writes checkpoints with torch.save, and prints what torch says that their tensors hold."""

import argparse
import collections
import hashlib
import json
import os
import pickle
import sys
import zipfile

import torch

NAMES = dict(float32="F32", float16="F16", bfloat16="BF16", float64="F64", int64="I64", uint8="U8", bool="BOOL")
LAYOUTS = dict(zip={}, legacy=dict(_use_new_zipfile_serialization=False))


def describe(state):
    def describe_tensor(tensor):
        flat = tensor.detach().reshape(-1).clone(memory_format=torch.contiguous_format).view(torch.uint8)
        digest = hashlib.sha256(flat.numpy()).hexdigest()
        return dict(dtype=NAMES[str(tensor.dtype).removeprefix("torch.")], shape=tensor.shape, digest=digest)

    return {name: describe_tensor(tensor) for name, tensor in state.items() if torch.is_tensor(tensor)}


class Call:
    """Unpickling it would make the folder `path`."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def small():
    torch.manual_seed(0)
    # A module's own state_dict carries _metadata, and enough layers outgrow the pickle's one-byte memo.
    state = torch.nn.Sequential(*[torch.nn.Linear(3, 2) for _ in range(30)]).state_dict()
    for dtype in [torch.float32, torch.float16, torch.bfloat16, torch.float64]:
        base = torch.randn(4, 5, 6).to(dtype)
        views = dict(whole=base, tied=base, rows=base[2:], turned=base.permute(2, 0, 1), gaps=base[1:, ::2, 1:4])
        views |= dict(one=base[3, 2, 1], none=base[4:], repeated=base[1, :, :1].expand(3, 5, 7), column=base[:, :1, 2:3])
        state |= {f"{dtype} {name}": view for name, view in views.items()}
    marked = torch.nn.Parameter(torch.randn(2))
    marked._is_hf_initialized = True
    state |= {"positions": torch.arange(70_000).expand(1, -1), "mask": torch.tensor([True, False]), "epoch": 1.5}
    state |= {"parameter": torch.nn.Parameter(torch.randn(2)), "marked": marked, "perché": torch.ones(1)}

    for layout, options in LAYOUTS.items():
        torch.save(state, f"{layout}.bin", **options)
        torch.save(state, f"{layout}-protocol-5.bin", pickle_protocol=5, **options)
        torch.save({"weight": torch.arange(64.0).view(8, 8).T, "bias": torch.ones(2)}, f"{layout}-two.bin", **options)
        for protocol in [2, 5]:
            torch.save({"a": torch.ones(1), "b": Call(os.path.abspath("ran"))}, f"{layout}-call-{protocol}.bin", pickle_protocol=protocol, **options)
        os.mkdir(layout)
        shards = {name: f"pytorch_model-0000{1 + index % 2}-of-00002.bin" for index, name in enumerate(state)}
        for shard in set(shards.values()):
            torch.save({name: state[name] for name in state if shards[name] == shard}, f"{layout}/{shard}", **options)
        with open(f"{layout}/pytorch_model.bin.index.json", "w") as file:
            json.dump(dict(weight_map=shards), file)

    torch.save(torch.nn.Linear(1, 1), "module.bin")
    torch.save(argparse.Namespace(), "arguments.bin")
    torch.save({"state_dict": state}, "nested.bin")
    torch.save({"a": torch.ones(2)._neg_view()}, "negated.bin")
    with open("plain.bin", "wb") as file:
        pickle.dump(collections.OrderedDict(a=1), file)
    for name, method, changes in [("deflated", zipfile.ZIP_DEFLATED, {}), ("big-endian", 0, {"zip/byteorder": "big"})]:
        with zipfile.ZipFile("zip.bin") as old, zipfile.ZipFile(f"{name}.bin", "w", method) as new:
            for entry in old.namelist():
                new.writestr(entry, changes.get(entry) or old.read(entry))
    # With a limit this low, Python writes every size and offset as zip64 does past 4 GB.
    zipfile.ZIP64_LIMIT = 1
    with zipfile.ZipFile("zip.bin") as old, zipfile.ZipFile("zip64.bin", "w") as new:
        for entry in old.namelist():
            new.writestr(entry, old.read(entry))
    torch.serialization.set_crc32_options(False)
    torch.save(state, "no-checksums.bin")
    return describe(state)


def large(layout):
    """One storage of over 4 GB, with a view of over 2 GB and one at its far end, between two others."""
    flat = torch.arange(2**30 + 2**20, dtype=torch.int32).view(torch.float32)
    state = dict(first=torch.randn(5), wide=flat[7 : 2**29 + 99], far=flat[-600:].view(20, 30).T, last=torch.randn(5))
    torch.save(state, "pytorch_model.bin", **LAYOUTS[layout])
    return describe(state)


def repack(model, layout):
    import transformers

    state = transformers.AutoModelForSeq2SeqLM.from_pretrained(model).state_dict()
    torch.save(state, "pytorch_model.bin", **LAYOUTS[layout])
    return describe(state)


folder, task, *arguments = json.load(sys.stdin)
os.chdir(folder)
print(json.dumps(globals()[task](*arguments)))
