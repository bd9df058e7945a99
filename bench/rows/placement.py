"""An environment step of Object Placement, with its share of PPO's updates."""
from measure import Row, peer, training

ROLLOUT = 2048

ROWS = [
    Row("`placement/state`", training("placement/state", steps=100 * ROLLOUT, window=10 * ROLLOUT),
        {"Stable-Baselines3": peer("placement_sb3.py")}),
]
