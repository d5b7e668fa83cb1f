"""Tables of the scripts `accuracy`, `streams` and `sequences`."""

_READOUTS = "vote", "consolidated"
_TITLES = {
    "cifar100": "CIFAR-100",
    "cifar10": "CIFAR-10",
    "tinyimagenet": "Tiny ImageNet",
    "banking77": "Banking77",
    "eth80": "ETH-80 in file order",
}


def _both(found, key=None):
    return [f"{found[readout][key] if key else found[readout]:.1f}" for readout in _READOUTS]


def streams(records):
    def figures(name):
        return records.figures("streams", name)

    yield "situation", "vote", "consolidated", "to compare"
    yield (
        "CIFAR-100 with 5 examples in half of the classes: those",
        *_both(figures("rare"), "rare"),
        "",
    )
    yield "the same: the classes with 500", *_both(figures("rare"), "common"), ""
    for case, found in figures("few").items():
        name, examples = case.split()
        peer = f"nearest mean {found['nearest mean']:.1f}"
        yield f"{_TITLES[name]}, {examples} a class", *_both(found), peer
    yield "CIFAR-100 with a fifth of its labels random", *_both(figures("wrong-labels")), ""
    for task in ("first", "last"):
        yield f"Permuted MNIST, the {task} of 10 tasks", *_both(figures("later-data"), task), ""
    for moment, title in (("before", "before"), ("after", "three half-lives after")):
        found = _both(figures("drift")[moment], "swapped")
        yield f"two CIFAR-10 classes, {title} they swap labels", *found, ""
    found = figures("many-classes")
    yield "10,000 synthetic classes", *_both(found), f"nearest mean {found['nearest mean']:.1f}"
    for name, found in figures("tables").items():
        peer = f"standardised 5-NN {found['standardised 5-NN']:.1f}"
        yield f"scikit-learn's {name.replace('_', ' ')}, 5-fold", *_both(found), peer


def changes(records):
    yield "CIFAR-100", "vote", "consolidated"
    for kind, found in records.figures("accuracy", "merge").items():
        yield f"two halves, split {kind}, merged", *_both(found, "accuracy")
    found = records.figures("accuracy", "forget")
    yield "90 classes, after `forget` of 10", *_both(found["forgotten"], "accuracy")
    yield "90 classes, in a model that never saw the 10", *_both(found["never seen"])
    found = records.figures("streams", "corrections")
    for case in ("mistakes", "taught wrong"):
        pair = found[f"vote, {case}"], found[f"auto, {case}"]
        yield f"100 {case}, right after `correct`", *(p["right after consolidate"] for p in pair)
        yield "points that the other test samples gain by it", *(0 - p["others lose"] for p in pair)


def calibration(records):
    yield "calibration error", "vote", "consolidated"
    one_pass = records.figures("accuracy", "one-pass")
    cases = {_TITLES[name]: found for name, found in one_pass.items() if name in _TITLES}
    cases["CIFAR-100 after `merge`"] = records.figures("accuracy", "merge")["by class"]
    cases["CIFAR-100 after `forget`"] = records.figures("accuracy", "forget")["forgotten"]
    for title, found in cases.items():
        yield title, *(f"{found[readout]['ece']:.3f}" for readout in _READOUTS)


def unknown(records):
    yield "data", "known flagged, %", "strangers flagged, %", "AUROC", "kNN's", "Mahalanobis's"
    for script, more in (("unknown", ""), ("unknown-early", ", 10 a class")):
        for name, found in records.figures("streams", script).items():
            keys = "known flagged", "held-out flagged", "auroc"
            peers = (f"{found[key]:.1f}" for key in ("best kNN auroc", "Mahalanobis auroc"))
            title = _TITLES[name] + more * (name != "eth80")
            yield title, *(" / ".join(_both(found, key)) for key in keys), *peers


def sequences(records):
    def figures(name):
        return records.figures("sequences", name)

    yield "check", "result"
    yield (
        "quantisation error on CIFAR-10 sorted by class, 500 centres",
        ", ".join(f"{name} {error:.3f}" for name, error in figures("quantisation").items()),
    )
    found = figures("markov")
    yield (
        "next state of a noisy 20-state Markov chain",
        f"{found['next state']:.1f}% right, of a possible {found['best possible']:.1f}%",
    )
    yield (
        "AUROC for jumps that the chain never makes",
        f"`surprise` {found['surprise auroc']:.1f}, `novelty` {found['novelty auroc']:.1f}",
    )
    found = figures("completion")
    yield (
        "`complete` on ETH-80 with half of the columns hidden",
        f"{found['right object']:.1f}% the right object, at "
        f"{found['error against column means']:.2f} of the squared error of column means",
    )
    found = figures("watch")
    yield (
        "`watch` on an ETH-80 object, another, and the first again",
        f"both events, with at most 3 other alarms, in {found['unit']:.0f}% of pairs "
        f"({found['standard']:.0f}% with standard scaling)",
    )
    found = figures("discover")
    yield (
        "`discover` on CIFAR-10 without two classes, five times",
        f"the two largest groups are those in {found['found']['mean']:.0%} of runs, at least "
        f"{found['purity']['least']:.0f}% pure; known classes lose at most "
        f"{found['known classes lose']['most']:.2f} points",
    )
    early, late = (part["microseconds a step"] for part in figures("million-steps").values())
    yield "a million steps", f"{early:.0f} µs a step near the start, {late:.0f} at the end"
