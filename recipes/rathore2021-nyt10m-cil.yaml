# Rathore et al. (2021), Table 2, CIL: AUC .594, micro-F1 .573, macro-F1 .331 on NYT10m.
# The settings are those of CIL's released code.
# Compare with auc_trapezoid, max_micro_f1 and max_macro_f1.
# bagre train recipes/rathore2021-nyt10m-cil.yaml
method: cil
dataset_name: nyt10m
model_name_or_path: google-bert/bert-base-uncased
per_device_train_batch_size: 32
max_bag_size: 3
num_train_epochs: 3
encoder_dropout: 0
learning_rate: 2e-5
head_learning_rate: 2e-5
