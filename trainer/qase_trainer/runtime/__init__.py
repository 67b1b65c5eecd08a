"""What every stage of training needs: settings, processes, checkpoints and progress."""
