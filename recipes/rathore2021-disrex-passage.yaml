# Rathore et al. (2021), Table 3, Passage-Att: AUC .893, micro-F1 .822, macro-F1 .792 on DiS-ReX.
# Settings that the paper leaves out are its released code's.
# Compare with auc_trapezoid, max_micro_f1 and max_macro_f1.
# bagre train recipes/rathore2021-disrex-passage.yaml --data_dir DIR
method: passage
dataset_name: disrex
model_name_or_path: google-bert/bert-base-multilingual-uncased
per_device_train_batch_size: 32
num_train_epochs: 5
warmup_steps: 937  # 30,000 bags
max_grad_norm: 0
learning_rate: 2e-5
head_learning_rate: 2e-5
passage_padding: full  # the paper's. The default, sampled, is several times faster
