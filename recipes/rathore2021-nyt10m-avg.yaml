# Rathore et al. (2021), Table 2, BERT+Avg: AUC .567, micro-F1 .604, macro-F1 .357 on NYT10m.
# The figures are from Gao et al. (2021), and the settings are OpenNRE's defaults.
# Compare with auc_trapezoid, max_micro_f1 and max_macro_f1.
# bagre train recipes/rathore2021-nyt10m-avg.yaml
method: avg
dataset_name: nyt10m
model_name_or_path: google-bert/bert-base-uncased
per_device_train_batch_size: 16
max_bag_size: 4
num_train_epochs: 3
learning_rate: 2e-5
head_learning_rate: 2e-5
