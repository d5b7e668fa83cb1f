"""A second moment of many vectors, kept as its strongest directions and the energy along each."""

import torch
from torch import Tensor, nn

_ROWS_A_MERGE = 128  # a merge's time grows with the cube of its rows


def rows_of(directions: Tensor, energies: Tensor) -> Tensor:
    """Vectors whose products sum to the moment."""
    return directions.float() * energies.sqrt()[:, None]


def leading(rows: Tensor, rank: int) -> tuple[Tensor, Tensor]:
    """The rows' strongest directions in float16, and the energy along each."""
    if not len(rows):
        return rows.half(), rows.new_zeros(0)
    size = rows.abs().max().clamp(min=1e-30)
    rows = rows / size
    tall = len(rows) > rows.shape[1]
    # In float64, where eigh converges on repeated rows, and so on the CPU: it is a small matrix.
    energies, mixes = torch.linalg.eigh((rows.T @ rows if tall else rows @ rows.T).cpu().double())
    energies, mixes = energies[-rank:].to(rows), mixes[:, -rank:].to(rows)
    real = energies > 1e-6 * energies[-1]
    directions = nn.functional.normalize(mixes[:, real].T if tall else mixes[:, real].T @ rows)
    return directions.half().contiguous(), (energies[real] * size**2).clamp(max=1e30)


def merged(moment: tuple[Tensor, Tensor], rows: Tensor, rank: int) -> tuple[Tensor, Tensor]:
    for part in rows.split(_ROWS_A_MERGE):
        moment = leading(torch.cat([rows_of(*moment), part]), rank)
    return moment
