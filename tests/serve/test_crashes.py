from tools.soak import soak


def test_nothing_acknowledged_is_lost_or_doubled(model):
    assert soak(model, kills=12).keys() == {"learn", "correct", "rename", "forget"}
    assert list(model.parent.iterdir()) == [model]
