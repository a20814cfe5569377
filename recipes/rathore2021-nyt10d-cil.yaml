# Rathore et al. (2021), Table 1, CIL: AUC .508 on NYT10d.
# The settings are those of CIL's released code.
# Compare with auc_trapezoid.
# bagre train recipes/rathore2021-nyt10d-cil.yaml
method: cil
dataset_name: nyt10d
model_name_or_path: google-bert/bert-base-uncased
per_device_train_batch_size: 32
max_bag_size: 3
num_train_epochs: 3
encoder_dropout: 0
learning_rate: 2e-5
head_learning_rate: 2e-5
