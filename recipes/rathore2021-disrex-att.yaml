# Rathore et al. (2021), Table 3, mBERT+Att: AUC .806, micro-F1 .741, macro-F1 .676 on DiS-ReX.
# The settings are the defaults of DiS-ReX's released code.
# Compare with auc_trapezoid, max_micro_f1 and max_macro_f1.
# bagre train recipes/rathore2021-disrex-att.yaml --data_dir DIR
method: att
dataset_name: disrex
model_name_or_path: google-bert/bert-base-multilingual-uncased
per_device_train_batch_size: 32
max_bag_size: 2
max_length: 120
num_train_epochs: 5
learning_rate: 2e-5
head_learning_rate: 2e-5
