# Creates the cluster, leaves it alone, or restarts the members whose unit has changed, followers first.
- name: Install and start etcd
  hosts: all
  tasks:
    - name: Copy the programs, unless they are there
      ansible.builtin.copy:
        src: "{{ lookup('env', 'BINARIES') }}/"
        dest: /opt/etcd/
        mode: "755"
        force: false

    - name: Copy the certificates
      ansible.builtin.copy:
        src: "{{ lookup('env', 'CERTIFICATES') }}/"
        dest: /opt/etcd/
        mode: "600"

    - name: Write the unit
      ansible.builtin.template:
        src: etcd.service.j2
        dest: /etc/systemd/system/etcd.service
        mode: "644"
      register: unit

    - name: Start etcd
      ansible.builtin.systemd:
        name: etcd
        state: started
        enabled: true
        daemon_reload: "{{ unit.changed }}"
      register: service

    - name: Wait for health
      ansible.builtin.command: "{{ etcdctl }} endpoint health"
      register: health
      until: health.rc == 0
      retries: 60
      delay: 1
      changed_when: false

    - name: Sort out the members that run with old settings
      when: unit.changed and not service.changed
      block:
        - name: Ask who leads
          ansible.builtin.command: "{{ etcdctl }} endpoint status"
          register: status
          changed_when: false

        - name: Group by role
          ansible.builtin.group_by:
            key: "{{ 'leader' if status.stdout.split(', ')[4] == 'true' else 'followers' }}"

# etcd hands over leadership by itself when it is stopped.
- name: Restart one member at a time
  hosts: followers:leader
  serial: 1
  tasks:
    - name: Restart etcd
      ansible.builtin.systemd:
        name: etcd
        state: restarted

    - name: Wait for health
      ansible.builtin.command: "{{ etcdctl }} endpoint health"
      register: health
      until: health.rc == 0
      retries: 60
      delay: 1
      changed_when: false
