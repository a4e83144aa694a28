"""The tone and detail stages, trained apart."""

from itertools import islice

import pytest
import torch

from unmurk.errors import UsageError
from unmurk.networks.folder import load_network
from unmurk.training.batches import Batches
from unmurk.training.loop import train
from unmurk.training.mix import portion_out
from unmurk.training.patches import Patches
from unmurk.training.sources import find_data

SMALL = {"crop": (48, 48), "patch": 32, "patches_per_picture": 2, "validation_pictures": 1}


@pytest.fixture(scope="module")
def pairs(pairs_folder):
    return find_data([pairs_folder])


@pytest.fixture(scope="module")
def patches(pairs, tiny):
    recipe = tiny("dark", stage="detail", **SMALL | {"crop": (32, 32)})
    return Patches(recipe, Batches(recipe, portion_out(recipe, pairs)), load_network("dark"))


@pytest.mark.parametrize("from_scratch", [False, True])
@pytest.mark.parametrize("stage", ["tone", "detail"])
def test_the_other_stage_keeps_its_weights(pairs, tiny, stage, from_scratch):
    recipe = tiny("dark", stage=stage, from_scratch=from_scratch, freeze_norms=False, **SMALL)
    trained, shipped = train(recipe, pairs).network.state_dict(), load_network("dark").state_dict()
    assert {key.partition(".")[0] for key in shipped if not torch.equal(trained[key], shipped[key])} == {stage}


def test_a_new_detail_stage_may_have_another_size(pairs, tiny):
    recipe = tiny("dark", stage="detail", from_scratch=True, network={"detail_depth": 3}, **SMALL)
    assert len(train(recipe, pairs).network.detail.mid) == 3


def test_a_new_detail_stage_cannot_resize_the_tone_stage(pairs, tiny):
    with pytest.raises(UsageError, match="tone stage is kept"):
        train(tiny("dark", stage="detail", from_scratch=True, network={"tone_widths": [8, 8]}, **SMALL), pairs)


def test_patches_depend_only_on_their_step(patches):
    unbroken, resumed = islice(patches.starting_at(0), 3, 7), islice(patches.starting_at(3), 4)
    torch.testing.assert_close(list(resumed), list(unbroken), rtol=0, atol=0)


def test_detail_targets_have_the_tone_of_the_tone_stage(patches):
    inputs, targets = next(patches.starting_at(0))
    torch.testing.assert_close(targets.mean((2, 3)), inputs[:, :3].clamp(0, 1).mean((2, 3)), rtol=0, atol=0.02)


def test_only_two_stage_models_have_stages(pairs, tiny):
    with pytest.raises(UsageError, match="has no tone stage"):
        train(tiny(stage="tone"), pairs)
