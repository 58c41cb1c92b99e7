"""Memory for order, the task of Joo et al. (2021): its settings, and its rules for rats and people alike."""
