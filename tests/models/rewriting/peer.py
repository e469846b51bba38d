"""The papers' equations in PyTorch, one example and one step at a time, and transformers' BERT."""
import json
import sys

import torch


def cell(w, name, x, h, c):
    """PyTorch's own LSTM cell, with our weights."""
    weight, bias, inputs = w[f"{name}.weight"], w[f"{name}.bias"], len(x)
    h, c = torch.lstm_cell(x[None], (h[None], c[None]), weight[:inputs].T, weight[inputs:].T, bias, torch.zeros_like(bias))
    return h[0], c[0]


def glimpses(w, role, sentences, actions):
    """Equations 1 to 3: for each step, the candidates and their glimpse."""
    if f"{role}.stop" in w:
        sentences = torch.cat([sentences, w[f"{role}.stop"]])
    x, (h, c) = w[f"{role}.input"][0], w[f"{role}.state"][0].chunk(2)
    for action in actions:
        h, c = cell(w, f"{role}.lstm", x, h, c)
        keys = sentences @ w[f"{role}.glimpse.keys"].T
        scores = torch.tanh(keys + w[f"{role}.glimpse.query"] @ h) @ w[f"{role}.glimpse.vector"][0]
        yield sentences, scores.softmax(0) @ keys
        x = sentences[action]


def log_policy(w, sentences, actions):
    """Equations 4 and 5."""
    for step, (candidates, glimpse) in enumerate(glimpses(w, "actor", sentences, actions)):
        scores = torch.tanh(candidates @ w["actor.score.keys"].T + w["actor.score.query"] @ glimpse) @ w["actor.score.vector"][0]
        allowed = [j for j in range(len(candidates)) if j not in actions[:step] and (step > 0 or j < len(sentences))]
        yield scores[allowed].log_softmax(0)[allowed.index(actions[step])]


def pointer(w, counts, actions):
    """Equation 6."""
    return sum(-torch.stack(list(log_policy(w, sentences, taken))).mean() for sentences, taken in zip(w["vectors"].split(counts), actions))


def agent(w, counts, actions, returns):
    """Equations 12 to 14."""
    loss = 0
    for sentences, taken, earned in zip(w["vectors"].split(counts), actions, returns):
        values = torch.cat([w["critic.value.weight"] @ glimpse + w["critic.value.bias"] for _, glimpse in glimpses(w, "critic", sentences, taken)])
        advantages = torch.tensor(earned) - values
        loss += -(torch.stack(list(log_policy(w, sentences, taken))) * advantages.detach()).mean() + (advantages**2).mean()
    return loss


def copy_distributions(w, source, target):
    size = len(w["embedding"])
    embed = lambda word: w["embedding"][word if word < size else 1]

    def run(name, words):
        states = [w[f"{name}.state"][0].chunk(2)]
        for word in words:
            states.append(cell(w, name, embed(word), *states[-1]))
        return states[1:]

    forward, backward = run("forward", source), run("backward", source[::-1])
    memory = torch.stack([w["memory"] @ torch.cat([f[0], b[0]]) for f, b in zip(forward, backward[::-1])])
    h, c = (w[f"bridge.{name}"] @ torch.cat([forward[-1][at], backward[-1][at]]) for at, name in enumerate("hc"))
    project = lambda h, context: w["output"] @ torch.tanh(w["mix.weight"] @ torch.cat([h, context]) + w["mix.bias"])
    output = project(h, memory.mean(0))
    for previous in [2, *target[:-1]]:
        h, c = cell(w, "decoder", torch.cat([embed(previous), output]), h, c)
        attention = (memory @ (w["query"] @ h)).softmax(0)
        context = attention @ memory
        output = project(h, context)
        copying = torch.sigmoid(w["gate.weight"] @ torch.cat([context, h, embed(previous)]) + w["gate.bias"])
        written = torch.cat([(w["embedding"] @ output).softmax(0), torch.zeros(len(source))])
        yield ((1 - copying) * written).index_add(0, torch.tensor(source), copying * attention)


def copier(w, pairs):
    """Equation 8."""
    return sum(-torch.stack([p[word].log() for p, word in zip(copy_distributions(w, **pair), pair["target"])]).mean() for pair in pairs)


def differentiate(loss, weights, **data):
    torch.set_default_dtype(torch.float64)
    w = {name: torch.tensor(values, dtype=torch.float64).reshape(shape).requires_grad_() for name, (shape, values) in weights.items()}
    value = globals()[loss](w, **data)
    value.backward()
    torch.set_default_dtype(torch.float32)
    return {"loss": value.item(), "gradients": {name: each.grad.flatten().tolist() for name, each in w.items()}}


def bert(folder, articles, path):
    """Each article's ids, as BERTSUM joins and cuts them. The hidden states go to `path`."""
    from transformers import AutoModel, AutoTokenizer

    tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder, dtype=torch.float32).eval()
    results = []
    with open(path, "wb") as file, torch.no_grad():
        for sentences in articles:
            ids, segments = [], []
            for index, sentence in enumerate(sentences):
                own, room = tokenizer(sentence)["input_ids"], 512 - len(ids)
                if room < 2:
                    break
                own = own if len(own) <= room else [*own[: room - 1], tokenizer.sep_token_id]
                ids, segments = ids + own, segments + [index % 2] * len(own)
            file.write(model(torch.tensor([ids]), token_type_ids=torch.tensor([segments])).last_hidden_state.numpy().tobytes())
            results.append(ids)
    return results


def tokenize(folder, sentences):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(folder)(sentences)["input_ids"]


def save_bert(vocabulary, folder):
    """A tiny BERT with a head, whose norms and biases are not at their defaults."""
    from transformers import AutoTokenizer, BertConfig, BertForMaskedLM

    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(vocabulary)
    model = BertForMaskedLM(BertConfig(vocab_size=len(tokenizer), hidden_size=24, intermediate_size=40, num_hidden_layers=2, num_attention_heads=3))
    for weight in model.parameters():
        weight.data += 0.2 * torch.randn_like(weight)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


print(json.dumps([globals()[task](**parameters) for task, parameters in json.load(sys.stdin)]))
