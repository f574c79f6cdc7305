"""Runs and models in MLflow. Import and call MLflow only inside `environment.isolate_mlflow`."""
