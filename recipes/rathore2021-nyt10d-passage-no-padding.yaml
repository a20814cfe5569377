# Rathore et al. (2021), §4.1.2, Passage-Att without padding, 3.5 points below Table 1: AUC .483 on NYT10d.
# Settings that the paper leaves out are its released code's.
# Compare with auc_trapezoid.
# bagre train recipes/rathore2021-nyt10d-passage-no-padding.yaml
method: passage
dataset_name: nyt10d
model_name_or_path: google-bert/bert-base-uncased
passage_padding: none
per_device_train_batch_size: 16
num_train_epochs: 2
warmup_steps: 1875  # 30,000 bags
max_grad_norm: 0
learning_rate: 2e-5
head_learning_rate: 2e-5
