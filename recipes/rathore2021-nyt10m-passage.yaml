# Rathore et al. (2021), Table 2, Passage-Att: AUC .629, micro-F1 .615, macro-F1 .403 on NYT10m.
# Settings that the paper leaves out are its released code's.
# Compare with auc_trapezoid, max_micro_f1 and max_macro_f1.
# bagre train recipes/rathore2021-nyt10m-passage.yaml
method: passage
dataset_name: nyt10m
model_name_or_path: google-bert/bert-base-uncased
per_device_train_batch_size: 32
num_train_epochs: 5
warmup_steps: 937  # 30,000 bags
max_grad_norm: 0
learning_rate: 1e-5
head_learning_rate: 1e-5
passage_padding: full  # the paper's. The default, sampled, is several times faster
