from . import options
from .output import counted, say, say_json


def recover(model: options.ModelPath, as_json: options.AsJson = False) -> None:
    """Go on with what is whole of a server's damaged journal.

    The changes that can still be read go into the model file. The damaged files are kept in the
    folder MODEL.damaged.
    """
    from ..store import ModelStore

    kept, lost, copies = ModelStore(model).recover()
    if as_json:
        say_json({"kept": kept, "lost": lost, "copies": copies and str(copies)})
    elif copies:
        loss = "an unknown number" if lost is None else f"{lost:,}"
        say(f"Kept {counted(kept, 'change')}, and lost {loss}. The damaged files are in {copies}.")
    else:
        say(f"Nothing was lost. {model} took in {counted(kept, 'change')} from its journal.")
