# Rathore et al. (2021), Table 1, Passage-Att: AUC .518 on NYT10d.
# Settings that the paper leaves out are its released code's.
# Compare with auc_trapezoid.
# bagre train recipes/rathore2021-nyt10d-passage.yaml
method: passage
dataset_name: nyt10d
model_name_or_path: google-bert/bert-base-uncased
per_device_train_batch_size: 16
num_train_epochs: 2
warmup_steps: 1875  # 30,000 bags
max_grad_norm: 0
learning_rate: 2e-5
head_learning_rate: 2e-5
passage_padding: full  # the paper's. The default, sampled, is several times faster
