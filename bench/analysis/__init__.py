"""The accuracy of depth and motion, on scenes that nothing was tuned or trained on."""
