"""PyTorch code as programs of ATen calls: exported, taped as it runs, or made an FX graph."""
