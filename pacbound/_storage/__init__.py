"""What pacbound saves: a result's record and folder, model files and sheets."""
