import numpy as np
import pytest

from pairsieve.errors import InvalidInput
from pairsieve.recipe.recaption import RecaptionOptions
from pairsieve_worker.models.device import Device
from pairsieve_worker.models.sentence_encoder import SentenceEncoder


@pytest.fixture(scope="module")
def encoder():
    device = Device("cpu")
    device.batch_size = 8
    return SentenceEncoder(RecaptionOptions().agreement_model, device)


def test_a_paraphrase_agrees_and_another_subject_does_not(encoder):
    dog = "A dog runs along the beach."
    same, close, far = encoder.agreement([dog] * 3, [dog, "A puppy playing by the sea.", "Quarterly tax forms."])
    assert same == pytest.approx(1, abs=1e-5)
    assert 0.4 < close < 0.9
    assert far < 0.2


def test_padding_for_an_overlong_batch_mate_changes_nothing(encoder):
    alone = encoder.agreement(["a cat"], ["a kitten"])
    together = encoder.agreement(["a cat", "word " * 2000, ""], ["a kitten", "a long list of many words", "a cat"])
    assert together[0] == pytest.approx(alone[0], abs=1e-4)
    assert np.isfinite(together).all()


def test_no_captions_give_no_scores(encoder):
    assert encoder.agreement([], []).shape == (0,)


def test_a_folder_with_no_model_names_the_option(tmp_path, device):
    with pytest.raises(InvalidInput) as raised:
        SentenceEncoder(str(tmp_path), device)
    assert raised.value.field == "recaption.agreement_model"
