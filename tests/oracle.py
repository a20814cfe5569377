"""The papers' equations, one bag at a time, on the stock encoder with every input padded. Slow, plain and float32."""

import torch
import torch.nn.functional as F


def padded_states(model, ids):
    """The states of all `max_length` positions of one sequence."""
    padding = model.config.max_length - len(ids)
    input_ids = torch.tensor([ids + [model.config.text_config.pad_token_id] * padding])
    mask = torch.tensor([[1] * len(ids) + [0] * padding])
    return model.encoder(input_ids=input_ids, attention_mask=mask).last_hidden_state[0]


def marked_ids(tokenizer, sentence):
    """The stock tokenizer on the text with the markers written into it, each before the space that precedes it."""
    text = sentence["text"]
    marks = []
    for role in ("head", "tail"):
        start, end = sentence[role]
        marks += [(len(text[:start].rstrip()), 1, f"<{role}>"), (end, 0, f"</{role}>")]
    for offset, _, marker in sorted(marks, reverse=True):
        text = text[:offset] + marker + text[offset:]
    return tokenizer(text, add_special_tokens=False)["input_ids"]


def marker_states(model, tokenizer, ids):
    ids = [tokenizer.cls_token_id, *ids, tokenizer.sep_token_id]
    states = padded_states(model, ids)
    return torch.cat([states[ids.index(marker)] for marker in tokenizer.convert_tokens_to_ids(["<head>", "<tail>"])])


def sentence_vectors(model, tokenizer, bag):
    return torch.stack([marker_states(model, tokenizer, marked_ids(tokenizer, each)) for each in bag["sentences"]])


def pair_vector(model, bag):
    source = model.given_vectors
    if bag["head"]["id"] not in source.ids or bag["tail"]["id"] not in source.ids:
        return torch.zeros(source.vectors.shape[1])
    head, tail = (source.vectors[source.ids.index(bag[role]["id"])] for role in ("head", "tail"))
    return torch.tensor(head - tail)


def sentence_method(model, tokenizer, bag):
    """Scores `[labels]`, evidence `[sentences, labels]`, and for each label the loss terms if it were gold."""
    head, method, labels = model.head, model.config.method, range(model.config.num_labels)
    s = sentence_vectors(model, tokenizer, bag)
    W, b = head.classifier.weight, head.classifier.bias

    if method in ("bre", "ce", "one"):
        if method == "ce":
            s = torch.cat([s, pair_vector(model, bag).expand(len(s), -1)], dim=1)
        p = (s @ W.T + b).softmax(1)
        if method == "one":
            return p.max(0).values, p / p.sum(0), [-p[:, r].max().log()[None] for r in labels]
        return p.mean(0), p / p.sum(0), [-p[:, r].log() for r in labels]

    if method in ("att", "cil"):
        alphas = [(s @ W[r]).softmax(0) for r in labels]
        scores = torch.stack([(W @ (alphas[r] @ s) + b).softmax(0)[r] for r in labels])
        evidence = torch.stack(alphas, dim=1)
    elif method == "mnre":
        queries = head.queries.weight.view(model.config.num_languages, len(labels), -1)
        languages = [sentence["language"] for sentence in bag["sentences"]]
        scores, evidence = [], torch.zeros(len(s), len(labels))
        for r in labels:
            logits = 0
            for language in set(languages):
                rows = [row for row, each in enumerate(languages) if each == language]
                for R in queries:
                    alpha = (s[rows] @ R[r]).softmax(0)
                    logits = logits + W @ (alpha @ s[rows]) + b + R @ (alpha @ s[rows])
                    evidence[rows, r] += alpha.detach() / (len(queries) * len(set(languages)))
            scores.append(logits.softmax(0)[r])
        scores = torch.stack(scores)
    elif method == "ka":
        alpha = (torch.tanh(s @ head.key.weight.T + head.key.bias) @ pair_vector(model, bag)).softmax(0)
        scores, evidence = (W @ (alpha @ s) + b).softmax(0), alpha[:, None].expand(-1, len(labels))
    elif method == "seg":
        gates = torch.sigmoid(torch.tanh(s @ head.gate[0].weight.T + head.gate[0].bias) @ head.gate[2].weight[0])
        scores = (W @ (gates[:, None] * s).mean(0) + b).softmax(0)
        evidence = (gates / gates.sum())[:, None].expand(-1, len(labels))
    else:
        assert method == "avg"
        p = (s @ W.T + b).softmax(1)
        scores, evidence = (W @ s.mean(0) + b).softmax(0), p / p.sum(0)
    return scores, evidence, [-scores[r].log()[None] for r in labels]


def latent_method(model, tokenizer, bag):
    """Scores, evidence, and the three losses: the bag's, its sentences' and its contexts'."""
    head, m, c = model.head, [], []
    for sentence in bag["sentences"]:
        context, names = marked_ids(tokenizer, sentence), []
        for role in ("head", "tail"):
            start, end = map(context.index, tokenizer.convert_tokens_to_ids([f"<{role}>", f"</{role}>"]))
            names += context[start:end]
            del context[start + 1 : end + 1]
        m.append(head.name_classifier(marker_states(model, tokenizer, names)))
        c.append(head.classifier(marker_states(model, tokenizer, context)) + 10 * head.offset)
    m, c, labels = torch.stack(m), torch.stack(c), range(model.config.num_labels)

    def scores(o):
        rivals = [sum((10 * head.log_rivalry[s, r] + o[s]).exp() for s in labels if s != r) for r in labels]
        return o.exp() / (o.exp() + torch.stack(rivals))

    def loss(o):
        p, gold = scores(o.double()), gold_labels(model, bag)
        return -sum((p[r] if r in gold else 1 - p[r]).log() for r in labels).float()[None]

    support = torch.minimum(c.exp().sum(0), 2 * c.exp().amax(0)) * (10 * head.size_bonus * (1 - 1 / len(c))).exp()
    o, alone = m.mean(0) + (1 + support).log(), m + (1 + c.exp()).log()
    losses = loss(o), torch.cat([loss(each) for each in alone]), loss(support.log())
    return scores(model.config.name_weight * m.mean(0) + (1 + support).log()), c.softmax(0), losses


def passage_method(model, tokenizer, bag, order):
    """As `sentence_method`, reading the sentences in `order`. The loss is that of the bag's whole label set."""
    config, head = model.config, model.head
    passages = []
    for row in order:
        ids = marked_ids(tokenizer, bag["sentences"][row])
        if not passages or len(passages[-1]) + len(ids) + 1 > config.max_length:
            passages.append([(tokenizer.cls_token_id, None)])
        passages[-1] += [(token, row) for token in ids] + [(tokenizer.sep_token_id, None)]

    scores, shares = [], []
    for passage in passages:
        z = padded_states(model, [token for token, _ in passage])
        room, samples = config.max_length - len(passage), config.padding_samples
        counts = torch.zeros(config.max_length)  # how many positions each one stands for
        counts[: len(passage)] = 1
        if config.passage_padding == "sampled" and room > samples:
            counts[[len(passage) + int((i + 0.5) * room / samples) for i in range(samples)]] = room / samples
        elif config.passage_padding != "none":
            counts[:] = 1
        alpha = (head.queries.weight @ z.T + counts.log()).softmax(1)
        scores.append(torch.sigmoid((alpha @ z) @ head.classifier.weight[0] + head.classifier.bias))
        owned = [[place for place, (_, owner) in enumerate(passage) if owner == row] for row in range(len(order))]
        share = torch.stack([alpha[:, places].sum(1) for places in owned])
        shares.append(share / share.sum(0) * scores[-1])
    evidence, best = sum(shares), torch.stack(scores).max(0).values
    gold = torch.zeros(config.num_labels)
    gold[gold_labels(model, bag)] = 1
    return best, evidence / evidence.sum(0), F.binary_cross_entropy(best, gold, reduction="sum")[None]


def mention_pair_vector(model, ids, mentions, h, t):
    """The vector of the mentions `h` and `t`. A mention is (start, end, entity, sentence, type)."""
    layers = model.pair_encoder
    z = F.layer_norm(padded_states(model, ids)[: len(ids)], [model.config.text_config.hidden_size])

    def bucket(value, edges):
        return F.one_hot(torch.tensor(sum(value > edge for edge in edges)), len(edges) + 1).float()

    def roles(mention):
        start, end, entity, _, kind = mention
        fellows = torch.stack([z[each[0] : each[1]].mean(0) for each in mentions if each[2] == entity])
        types = torch.tensor([float(kind == name) for name in model.config.entity_types])
        topic = torch.tensor([float(entity == mentions[0][2])])
        features = layers.mention_features(torch.cat([types, bucket(len(fellows), (1, 2, 3, 5, 8)), topic]))
        return layers.mention_roles(torch.cat([z[start], z[start:end].mean(0), fellows.mean(0)]) + features)

    head, tail = mentions[h], mentions[t]
    (a, c, head_query), (b, d, tail_query) = roles(head)[:576].split(256), roles(tail)[576:].split(256)
    keys, values = layers.keys_and_values(z).split([64, 128], dim=1)
    joint = 1
    for query, mention in ((head_query, head), (tail_query, tail)):
        joint = joint * (keys @ query / 8 - 0.02 * (torch.arange(len(ids)) - mention[0]).abs().clamp_max(60)).softmax(0)
    between = values[min(head[1], tail[1]) : max(head[0], tail[0])]
    context = torch.cat([joint @ values / joint.sum(), between.sum(0) / max(len(between), 1)])
    gap = bucket(len(between) + 1, (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 128))
    names = [ids[start:end] for start, end, *_ in (head, tail)]
    shared = [sum(token in other for token in own) / len(own) for own, other in (names, names[::-1])]
    features = [gap * (h > t), gap * (h < t), bucket(abs(head[3] - tail[3]), (0, 1, 2, 3))]
    passed = mentions[min(h, t) + 1 : max(h, t)]
    for _, _, entity, _, kind in (head, tail):
        features.append(bucket(sum(each[2] == entity for each in passed), (0, 1)))
        features.append(bucket(sum(each[2] != entity and each[4] == kind for each in passed), (0, 1)))
    return F.gelu(
        a + b + c * d + layers.contexts(context) + layers.pair_features(torch.cat([*features, torch.tensor(shared)]))
    )


def pool_mention_pairs(model, vectors):
    """Scores, evidence and the logits of two entities, from the vectors of their pairs of mentions."""
    x = model.head.classifier(torch.stack(vectors)) - 3
    logits = torch.minimum(x.exp().sum(0), 8 * x.exp().amax(0)).log()
    evidence = torch.cat([-x.amax(1, keepdim=True), x], dim=1).softmax(0)
    return torch.cat([-logits.max()[None], logits]).sigmoid(), evidence, logits


def document_method(model, tokenizer, bag):
    """Each sentence is a text with two mentions, and without markers."""
    vectors, signs = [], tokenizer.convert_tokens_to_ids(["<head>", "</head>", "<tail>", "</tail>"])
    for sentence in bag["sentences"]:
        ids = [tokenizer.cls_token_id, *marked_ids(tokenizer, sentence), tokenizer.sep_token_id]
        places = [sum(token not in signs for token in ids[: ids.index(sign)]) for sign in signs]
        head_is_first = ids.index(signs[0]) < ids.index(signs[2])
        ids = [token for token in ids if token not in signs]
        head, tail = (*places[:2], "h", 0, bag["head"]["type"]), (*places[2:], "t", 0, bag["tail"]["type"])
        mentions = [head, tail] if head_is_first else [tail, head]
        vectors.append(mention_pair_vector(model, ids, mentions, mentions.index(head), mentions.index(tail)))
    scores, evidence, logits = pool_mention_pairs(model, vectors)
    gold = gold_labels(model, bag)
    terms = [p if label in gold else 1 - p for label, p in enumerate(logits.double().sigmoid(), 1)]
    return scores, evidence, -torch.stack(terms).log().sum().float()[None]


def cil_losses(model, tokenizer, bags, views):
    """The contrastive loss of every (sentence, label of its bag), and the masked-LM loss, for the given copies."""
    W, vectors = model.head.classifier.weight, [sentence_vectors(model, tokenizer, bag) for bag in bags]
    attended = [
        (owner, (s @ W[r]).softmax(0) @ s) for owner, s in enumerate(vectors) for r in gold_labels(model, bags[owner])
    ]
    copies = views["positives"]["input_ids"].split(views["positives"]["lengths"].tolist())
    positives = iter([marker_states(model, tokenizer, ids.tolist()[1:-1]) for ids in copies])
    terms = []
    for owner, s in enumerate(vectors):
        for vector in s:
            others = [next(positives)] + [bag_vector for other, bag_vector in attended if other != owner]
            similarities = torch.stack([(F.cosine_similarity(vector, other, dim=0) / 0.05).exp() for other in others])
            terms += [-(similarities[0] / similarities.sum()).log()] * len(gold_labels(model, bags[owner]))

    masked, layer = views["masked"], model.masked_lm
    sequences = masked["input_ids"].split(masked["lengths"].tolist())
    z = torch.cat([padded_states(model, ids.tolist())[: len(ids)] for ids in sequences])[masked["positions"]]
    z = F.layer_norm(
        F.gelu(z @ layer.dense.weight.T + layer.dense.bias), z.shape[1:], layer.norm.weight, layer.norm.bias
    )
    p = (z @ model.get_input_embeddings().weight.T + layer.bias).softmax(1)
    return torch.stack(terms).mean(), -p[range(len(p)), masked["targets"]].log().mean()


def gold_labels(model, bag):
    return [model.config.label2id[relation] for relation in bag["relations"]] or [0]


def _reading_order(processor, bag):
    owners = processor([bag])["token_sentences"].tolist()
    return [row for row in dict.fromkeys(owners) if row >= 0]


def oracle(model, processor, bags):
    """Scores, evidence and the mean loss of a batch."""
    if model.config.method == "latent":
        scores, evidence, losses = zip(*(latent_method(model, processor.tokenizer, bag) for bag in bags), strict=True)
        whole, alone, contexts = (torch.cat(each).mean() for each in zip(*losses, strict=True))
        return torch.stack(scores), torch.cat(evidence), whole + 3 * alone + contexts / 2
    scores, evidence, losses = [], [], []
    for bag in bags:
        if model.config.method == "passage":
            *outputs, loss = passage_method(model, processor.tokenizer, bag, _reading_order(processor, bag))
            losses.append(loss)
        elif model.config.method == "document":
            *outputs, loss = document_method(model, processor.tokenizer, bag)
            losses.append(loss)
        else:
            *outputs, loss = sentence_method(model, processor.tokenizer, bag)
            losses += [loss[label] for label in gold_labels(model, bag)]
        scores.append(outputs[0])
        evidence.append(outputs[1])
    return torch.stack(scores), torch.cat(evidence), torch.cat(losses).mean()
