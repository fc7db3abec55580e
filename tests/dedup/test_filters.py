import pytest
import torch

from pairsieve_worker.dedup.thumbnails.filters import blur, centres, gaussian


@pytest.mark.parametrize(("side", "new_side", "sigma"), [(160, 160, 0.7), (160, 160, 9), (160, 80, 1.4), (80, 80, 2)])
def test_a_blur_in_bands_is_the_whole_blur(side, new_side, sigma):
    planes = 255 * torch.rand(2, 3, side, side, generator=torch.Generator().manual_seed(0))
    weights = gaussian(centres(new_side, planes.device), side, sigma)
    torch.testing.assert_close(blur(planes, sigma, new_side), weights @ planes @ weights.T, atol=1e-3, rtol=0)
