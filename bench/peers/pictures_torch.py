"""The images that referential_torch.py plays with: two shapes in a relation, or a folder of pictures."""
import math
from pathlib import Path

import numpy as np
import torch
from PIL import Image

COMBINATIONS = torch.cartesian_prod(torch.arange(5), torch.arange(5), torch.arange(4))


def sprite_bank(sizes: torch.Tensor, patch: int) -> torch.Tensor:
    """Masks indexed [shape, size, degrees]: circle, triangle, square, star, cross."""
    axis = torch.arange(patch) - patch // 2
    y, x = torch.meshgrid(axis, axis, indexing="ij")
    radius = torch.hypot(x.float(), y.float()) / (sizes / 2).view(-1, 1, 1, 1)
    angle = torch.atan2(y.float(), x.float()) + torch.arange(360).deg2rad().view(-1, 1, 1)

    def fold(n: int) -> tuple[torch.Tensor, torch.Tensor]:
        a = ((angle + math.pi / n) % (2 * math.pi / n) - math.pi / n).abs()
        return radius * a.cos(), radius * a.sin()

    (su, sv), (cu, cv) = fold(5), fold(4)
    return torch.stack([
        (radius <= 1).expand(-1, 360, -1, -1),
        fold(3)[0] <= 0.5,
        cu <= math.sqrt(0.5),
        su + sv * 2.877 <= 1,
        (cu <= 0.96) & (cv <= 0.28),
    ])


class Shapes:
    """A meaning is a row of COMBINATIONS. The paper's lengths are scaled by side / 128."""

    def __init__(self, side: int, channels: int) -> None:
        self.side, self.channels, self.patch = side, channels, 40 * side // 128 | 1
        self.sprites = sprite_bank(torch.arange(28, 41) * side / 128, self.patch)
        self.train, self.held_out = torch.randperm(len(COMBINATIONS)).split([80, 20])

    def masks(self, combinations: torch.Tensor) -> torch.Tensor:
        """Offsets stop at 87, not the paper's 88, so that whole patches fit."""
        n, relation, side = len(combinations), combinations[:, 2], self.side
        far, near = torch.randint(50, 88, (2, n)), torch.randint(-5, 6, (2, n))
        size, degrees, where = torch.randint(13, (n, 2)), torch.randint(360, (n, 2)), torch.rand(2, n)
        dx = torch.where(relation == 2, near[0], torch.where(relation == 3, -far[0], far[0]))
        dy = torch.where(relation == 0, near[1], -far[1])
        shift = (torch.stack([dy, dx]) * side / 128).long()
        first = (where * (side - self.patch + 1 - shift.abs())).long() + (-shift).clamp(min=0)
        masks, span = torch.zeros(n, side, side, dtype=torch.bool), torch.arange(self.patch)
        for k, (top, left) in enumerate([first, first + shift]):
            rows, columns = top.view(n, 1, 1) + span.view(-1, 1), left.view(n, 1, 1) + span
            masks[torch.arange(n).view(n, 1, 1), rows, columns] |= self.sprites[combinations[:, k], size[:, k], degrees[:, k]]
        return masks

    def show(self, meanings: torch.Tensor) -> torch.Tensor:
        pixels = torch.empty(len(meanings), self.side, self.side, self.channels).normal_(0, 16 / 255)
        return pixels.add_(self.masks(COMBINATIONS[meanings]).unsqueeze(-1)).clamp_(0, 1).permute(0, 3, 1, 2)


class Folder:
    """A meaning is a sub-folder, and each holds as many square pictures of one size. They are kept as bytes."""

    def __init__(self, folder: Path) -> None:
        pixels = np.stack([np.atleast_3d(Image.open(path)) for path in sorted(folder.glob("*/*"))])
        self.train = self.held_out = torch.arange(len(list(folder.iterdir())))
        _, self.side, _, self.channels = pixels.shape
        self.margin, self.each = self.side // 10, len(pixels) // len(self.train)
        padded = torch.from_numpy(np.pad(pixels, [(0, 0), (self.margin,) * 2, (self.margin,) * 2, (0, 0)], "edge"))
        self.crops = padded.unfold(1, self.side, 1).unfold(2, self.side, 1).permute(0, 1, 2, 4, 5, 3)

    def show(self, meanings: torch.Tensor) -> torch.Tensor:
        """Any picture of each meaning, cropped off-centre."""
        items = meanings * self.each + torch.randint(self.each, meanings.shape)
        top, left = torch.randint(2 * self.margin + 1, (2, len(items)))
        if self.side < 48:  # indexing is the faster way for small pictures, and copying for large ones
            pixels = self.crops[items, top, left]
        else:
            pixels = torch.stack([self.crops[i, y, x] for i, y, x in zip(items.tolist(), top.tolist(), left.tolist())])
        return pixels.float().div_(255).permute(0, 3, 1, 2)
