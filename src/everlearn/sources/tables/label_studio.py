"""The tasks of Label Studio's JSON export."""

from collections import Counter, defaultdict
from typing import Any

ANSWER = "annotations."  # starts the name of a question's column


def is_task(value: dict[str, Any]) -> bool:
    return isinstance(value.get("data"), dict) and isinstance(value.get("annotations"), list)


def record(task: dict[str, Any]) -> dict[str, Any]:
    """Its id, its data, and a column for each question that was answered by choosing.

    Ground truth decides, or else the majority. A tie leaves the task without that label.
    """
    votes: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
    try:
        done = [a for a in task["annotations"] if not a.get("was_cancelled")]
        for annotation in [a for a in done if a.get("ground_truth")] or done:
            for result in annotation.get("result") or ():
                value = result.get("value") or {}
                paths = ["/".join(path) for path in value.get("taxonomy", ())]
                if choices := value.get("choices") or paths:
                    votes[result["from_name"]][tuple(sorted(choices))] += 1
    except (AttributeError, TypeError, KeyError):
        raise ValueError("its annotations are not as Label Studio writes them") from None
    answers = {}
    for question, counts in votes.items():
        (choices, most), *others = counts.most_common(2)
        answers[f"{ANSWER}{question}"] = None if others and others[0][1] == most else list(choices)
    return {"id": task.get("id"), **task["data"], **answers}
